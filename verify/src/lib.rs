//! Shows that labelled data never reaches a lower channel.
