pub use panqian_messages::channel::Address;
