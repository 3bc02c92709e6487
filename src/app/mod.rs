//! One typed command in, one typed outcome out.
