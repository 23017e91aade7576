//! `tokio::fs`.

use std::fs;
use std::path::Path;

use crate::stream::{Stream, asynchronous};

pub type File = Stream<fs::File>;

asynchronous! {
    fn read(path: impl AsRef<Path>) -> Vec<u8> = fs::read(path);
    fn read_to_string(path: impl AsRef<Path>) -> String = fs::read_to_string(path);
    fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> () = fs::write(path, contents);
    fn metadata(path: impl AsRef<Path>) -> fs::Metadata = fs::metadata(path);
    fn try_exists(path: impl AsRef<Path>) -> bool = fs::exists(path);
    fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> () = fs::rename(from, to);
    fn remove_file(path: impl AsRef<Path>) -> () = fs::remove_file(path);
    fn create_dir(path: impl AsRef<Path>) -> () = fs::create_dir(path);
    fn create_dir_all(path: impl AsRef<Path>) -> () = fs::create_dir_all(path);
}

impl File {
    pub fn from_std(file: fs::File) -> Self {
        Self(file)
    }

    asynchronous! {
        fn open(path: impl AsRef<Path>) -> Self = fs::File::open(path).map(Self);
        fn create(path: impl AsRef<Path>) -> Self = fs::File::create(path).map(Self);
        fn sync_all(&self) -> () = self.0.sync_all();
    }
}
