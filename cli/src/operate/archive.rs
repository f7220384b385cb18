//! The backup's file: one JSON object, gzipped, and encrypted with age. It is written and read a
//! record at a time. The first release wrote the same without the encryption.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, IntoInnerError, Read, Seek, Write};
use std::path::Path;
use std::sync::mpsc;
use std::{fmt, iter, thread};

use age::secrecy::SecretString;
use age::stream::StreamWriter;
use age::{DecryptError, Decryptor, Encryptor, scrypt};
use anyhow::{Context, Result, anyhow};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use panqian_service::operate::backup::{Header, RawRecord};
use serde::Deserializer;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// scrypt's cost as a power of two, which takes 128 MB. Left to itself age goes by the speed of
/// the machine, and a slower one would then refuse the file.
const WORK_FACTOR: u8 = 17;
/// Room for a file that the `age` program made, up to 1 GB.
const WORK_FACTOR_MAX: u8 = 20;
const AGE_MAGIC: &[u8] = b"age-encryption.org/";
const RECORDS: &str = "records";
const RECORDS_READ_AHEAD: usize = 100;

pub struct Writer<W: Write> {
    text: BufWriter<GzEncoder<StreamWriter<W>>>,
    is_empty: bool,
}

impl<W: Write> Writer<W> {
    pub fn begin(file: W, passphrase: SecretString, header: &Header) -> Result<Self> {
        let mut recipient = scrypt::Recipient::new(passphrase);
        recipient.set_work_factor(WORK_FACTOR);
        let encrypted =
            Encryptor::with_recipients(iter::once(&recipient as _))?.wrap_output(file)?;
        let mut text = BufWriter::new(GzEncoder::new(encrypted, Compression::default()));
        let header = serde_json::to_string(header)?;
        let fields = header.strip_suffix('}').context("the header is an object")?;
        write!(text, r#"{fields},"{RECORDS}":["#)?;
        Ok(Self { text, is_empty: true })
    }

    pub fn add(&mut self, record: &RawRecord) -> io::Result<()> {
        self.text.write_all(if self.is_empty { b"\n" } else { b",\n" })?;
        self.is_empty = false;
        Ok(serde_json::to_writer(&mut self.text, record)?)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.text.write_all(b"\n]}\n")?;
        self.text.into_inner().map_err(IntoInnerError::into_error)?.finish()?.finish()?.flush()
    }
}

trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

/// It can be read more than once, for one asking of the passphrase.
pub struct Reader {
    gzipped: Box<dyn Source>,
    pub is_encrypted: bool,
}

impl Reader {
    pub fn open(path: &Path, passphrase: impl FnOnce() -> Result<SecretString>) -> Result<Self> {
        let (mut file, mut start) = (File::open(path)?, Vec::new());
        (&file).take(AGE_MAGIC.len() as u64).read_to_end(&mut start)?;
        file.rewind().context("it is read twice, so it has to be a file and not a pipe")?;
        if start != AGE_MAGIC {
            return Ok(Self { gzipped: Box::new(file), is_encrypted: false });
        }
        let decryptor = Decryptor::new(file).map_err(explain)?;
        let mut identity = scrypt::Identity::new(passphrase()?);
        identity.set_max_work_factor(WORK_FACTOR_MAX);
        let decrypted = decryptor.decrypt(iter::once(&identity as _)).map_err(explain)?;
        Ok(Self { gzipped: Box::new(decrypted), is_encrypted: true })
    }

    /// Reads it to its end, where any damage shows, or until `take` returns `false`.
    pub fn read(&mut self, take: impl FnMut(RawRecord) -> bool) -> Result<Header> {
        self.gzipped.rewind().map_err(damaged)?;
        let text = BufReader::new(GzDecoder::new(&mut self.gzipped));
        let mut parser = serde_json::Deserializer::from_reader(text);
        let header = parser.deserialize_map(Whole(Records(take)));
        let header = header.and_then(|fields| parser.end().map(|()| fields));
        // The parser's own words could quote a key.
        header.and_then(serde_json::from_value).map_err(|error| match error.is_io() {
            true => damaged(error),
            false => anyhow!("it was not made by `panqian backup`, or by a later version"),
        })
    }

    /// The parser pushes and a restore pulls, so the parser gets a thread.
    pub fn into_records(mut self) -> impl Iterator<Item = Result<RawRecord>> {
        let (sender, records) = mpsc::sync_channel(RECORDS_READ_AHEAD);
        thread::spawn(move || {
            if let Err(error) = self.read(|record| sender.send(Ok(record)).is_ok()) {
                // Nobody listens if it is the restore that has stopped.
                let _ = sender.send(Err(error));
            }
        });
        records.into_iter()
    }
}

fn explain(error: DecryptError) -> anyhow::Error {
    match error {
        DecryptError::DecryptionFailed => anyhow!("the passphrase is wrong"),
        other => damaged(other),
    }
}

fn damaged(cause: impl fmt::Display) -> anyhow::Error {
    anyhow!("it is damaged, or was not made by `panqian backup` ({cause})")
}

/// Hands on the records, and gives all the other fields.
struct Whole<F>(Records<F>);

impl<'de, F: FnMut(RawRecord) -> bool> Visitor<'de> for Whole<F> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a backup")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(name) = map.next_key::<String>()? {
            if name == RECORDS {
                map.next_value_seed(&mut self.0)?;
            } else {
                fields.insert(name, map.next_value()?);
            }
        }
        Ok(fields.into())
    }
}

struct Records<F>(F);

impl<'de, F: FnMut(RawRecord) -> bool> DeserializeSeed<'de> for &mut Records<F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, F: FnMut(RawRecord) -> bool> Visitor<'de> for &mut Records<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of records")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut records: A) -> Result<(), A::Error> {
        while let Some(record) = records.next_element()? {
            if !(self.0)(record) {
                return Err(de::Error::custom("no more are wanted"));
            }
        }
        Ok(())
    }
}
