//! Shipping, through the binary, to a real remote.

mod crashes;
mod hooks;
mod layouts;
mod owner;
mod queue;
mod remotes;
mod reverts;
mod shop;

use shop::Shop;
