//! Words that more than one face says, so that they say them alike.
