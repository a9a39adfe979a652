//! Resources are kept as the text that they were written in, so every later version reads them as it reads files.

use std::path::PathBuf;

use jiff::Timestamp;
use rusqlite::{Row, params};

use super::{Error, Page, Result, Store, sortable, the_only};
use crate::model::{Identity, Kind};

const COLUMNS: &str = "id, name, version, description, origin, text, created_at, updated_at";

#[derive(Clone, Debug)]
pub struct StoredResource {
    pub kind: Kind,
    pub identity: Identity,
    pub version: String,
    pub description: Option<String>,
    /// The file that it came from, to which its paths are relative.
    pub origin: PathBuf,
    pub text: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Store {
    /// Writes all or none. Gives each as it is stored, and whether it is new.
    pub fn put(&mut self, resources: &[StoredResource], may_replace: bool) -> Result<Vec<(StoredResource, bool)>> {
        let change = self.db.unchecked_transaction()?;
        let mut stored = Vec::new();
        for resource in resources {
            let StoredResource { kind, identity: Identity { id, name }, version, description, text, .. } = resource;
            let is_new = self.resources_where(*kind, "AND name = ?2", name)?.is_empty();
            if !is_new && !may_replace {
                return Err(Error::Refused(format!(
                    "entity already exists: there is a {} `{name}`; `apply` replaces it",
                    kind.noun()
                )));
            }
            let (origin, now) = (resource.origin.to_string_lossy(), sortable(resource.updated_at));
            change.execute(
                "INSERT INTO resources VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8)
                 ON CONFLICT DO UPDATE SET (description, origin, text, updated_at) = (?5, ?6, ?7, ?8)",
                params![id, kind.name(), name, version, description, origin, text, now],
            )?;
            stored.push((self.resource(*kind, name)?, is_new));
        }
        change.commit()?;
        Ok(stored)
    }

    /// By its exact name, else by the start of its id, else by the start of its name in any letter case.
    pub fn resource(&self, kind: Kind, reference: &str) -> Result<StoredResource> {
        let mut several = Vec::new();
        for condition in ["AND name = ?2", "AND instr(id, lower(?2)) = 1", "AND instr(lower(name), lower(?2)) = 1"] {
            match self.resources_where(kind, condition, reference)? {
                found if found.len() == 1 => return the_only(found, kind.noun(), reference),
                found => several.extend(found),
            }
        }
        the_only(several, kind.noun(), reference)
    }

    pub fn resources(&self, kind: Kind, page: &Page) -> Result<Vec<StoredResource>> {
        self.resources_where(kind, &format!("AND ?2 = '' {}", page.clause("updated_at")), "")
    }

    pub fn delete_resource(&self, resource: &StoredResource) -> Result<()> {
        self.db.execute("DELETE FROM resources WHERE id = ?", [&resource.identity.id])?;
        Ok(())
    }

    fn resources_where(&self, kind: Kind, condition: &str, argument: &str) -> Result<Vec<StoredResource>> {
        let mut query =
            self.db.prepare_cached(&format!("SELECT {COLUMNS} FROM resources WHERE kind = ?1 {condition}"))?;
        let found = query.query_map([kind.name(), argument], |row| read(kind, row))?;
        Ok(found.collect::<rusqlite::Result<_>>()?)
    }
}

fn read(kind: Kind, row: &Row) -> rusqlite::Result<StoredResource> {
    let time = |column| row.get::<_, String>(column).map(|text| text.parse().unwrap_or_default());
    Ok(StoredResource {
        kind,
        identity: Identity { id: row.get(0)?, name: row.get(1)? },
        version: row.get(2)?,
        description: row.get(3)?,
        origin: row.get::<_, String>(4)?.into(),
        text: row.get(5)?,
        created_at: time(6)?,
        updated_at: time(7)?,
    })
}
