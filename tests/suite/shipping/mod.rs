//! Shipping, through the binary, to a real remote.

mod ci;
mod crashes;
mod hooks;
mod layouts;
mod machines;
mod owner;
mod queue;
mod remotes;
mod reverts;
mod shop;

use shop::Shop;
