//! Secrets, on Secrets Manager. Each is read when first needed, so a role needs only those it uses.

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_secretsmanager::Client;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::time::MINUTE;
use panqian_market::clock::{Clock, TtlCell};
use panqian_store::vault::{Secret, Secrets};

use super::unavailable;

pub struct SecretsManager {
    client: Client,
    stack: String,
    read: [TtlCell<String>; Secret::ALL.len()],
}

impl SecretsManager {
    pub fn new(config: &SdkConfig, stack: &str) -> Self {
        Self { client: Client::new(config), stack: stack.to_owned(), read: Default::default() }
    }

    fn name(&self, secret: Secret) -> String {
        format!("{}/{}", self.stack, secret.name())
    }
}

#[async_trait]
impl Secrets for SecretsManager {
    async fn get(&self, secret: Secret) -> Result<String> {
        let read = async {
            let name = self.name(secret);
            let reply = self.client.get_secret_value().secret_id(&name).send().await;
            let value =
                reply.map_err(|error| unavailable(&format!("密钥 {name}"), &error))?.secret_string;
            value.ok_or_else(|| Code::Internal.because(format!("密钥 {name} 没有文本值")))
        };
        self.read[secret as usize].or_load(Clock::Real.now(), |_| 5 * MINUTE, read).await
    }

    async fn replace(&self, values: Vec<(Secret, String)>) -> Result<()> {
        for (secret, value) in values {
            let name = self.name(secret);
            let request = self.client.put_secret_value().secret_id(&name).secret_string(value);
            request.send().await.map_err(|error| unavailable(&format!("密钥 {name}"), &error))?;
            self.read[secret as usize].forget().await;
        }
        Ok(())
    }
}
