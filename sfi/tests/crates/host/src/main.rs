use api::{Page, PluginRemote};

fn main() -> Result<(), sfi::Error> {
    let plugin = sfi::Domain::named("words").execute(plugin::load)?;
    let error = plugin.measure(Page("one")).unwrap_err().to_string();
    assert!(error.starts_with("`Plugin::measure` in domain `words` panicked at plugin/src/lib.rs"));
    assert_eq!(plugin.measure(Page("three words here"))?, 5);
    Ok(())
}
