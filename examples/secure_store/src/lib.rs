//! A store for clients of several privilege levels, proved not to leak.
