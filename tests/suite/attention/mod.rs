//! Tests of the owner's attention: batches, signed answers, the pulse and Telegram.
