#[derive(ifc::Any)]
enum Request {
    Skip,
    Read { offset: i8 },
}

fn serve(slack: u8) {
    let (owner, reader): (u8, u8) = ifc::any();
    ifc::assume(owner == 3 && reader > 1 && reader < 4);
    let value = ifc::with_level(ifc::any::<bool>(), owner);
    ifc::assert_flows_to(&reader, 0);
    if let Request::Read { offset: -2 } = ifc::any()
        && owner <= reader + slack
    {
        ifc::assert_flows_to(&value, reader);
    }
}

#[ifc::proof]
fn secure_check() {
    serve(0);
}

#[ifc::proof]
fn leak_check() {
    serve(1);
}
