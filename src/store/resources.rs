//! Resources are kept as the text that they were written in, so every later version reads them as it reads files.

use std::path::PathBuf;

use jiff::Timestamp;

use super::database::{Cell, Row};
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
    pub fn put(&self, resources: &[StoredResource], may_replace: bool) -> Result<Vec<(StoredResource, bool)>> {
        self.change(|| {
            let mut stored = Vec::new();
            for resource in resources {
                stored.push(self.put_one(resource, may_replace)?);
            }
            Ok(stored)
        })
    }

    fn put_one(&self, resource: &StoredResource, may_replace: bool) -> Result<(StoredResource, bool)> {
        let StoredResource { kind, identity: Identity { id, name }, version, description, text, .. } = resource;
        let is_new = self.resources_where(*kind, "AND name = ?2", name)?.is_empty();
        if !is_new && !may_replace {
            return Err(Error::Refused(format!(
                "entity already exists: there is a {} `{name}`; `apply` replaces it",
                kind.noun()
            )));
        }
        let origin = resource.origin.to_string_lossy();
        let now = sortable(resource.updated_at);
        let texts = [id.as_str(), name, version, &*origin, text, &now, kind.name()].map(Cell::from);
        self.db.execute(
            &format!(
                "INSERT INTO resources ({COLUMNS}, kind) VALUES (?1, ?2, ?3, ?8, ?4, ?5, ?6, ?6, ?7)
                 ON CONFLICT (kind, name) DO UPDATE SET (description, origin, text, updated_at) = (?8, ?4, ?5, ?6)"
            ),
            &[&texts[..], &[Cell::Text(description.as_deref())]].concat(),
        )?;
        Ok((self.resource(*kind, name)?, is_new))
    }

    pub fn resource(&self, kind: Kind, reference: &str) -> Result<StoredResource> {
        the_only(self.resources_fitting(kind, reference)?, kind.noun(), reference)
    }

    /// By the exact name, else by the start of the id, else by the start of the name in any letter case.
    pub fn resources_fitting(&self, kind: Kind, reference: &str) -> Result<Vec<StoredResource>> {
        let position = self.db.dialect().position;
        let lower = reference.to_ascii_lowercase();
        let mut several = Vec::new();
        for (condition, text) in [
            ("AND name = ?2", reference),
            (&format!("AND {position}(id, ?2) = 1"), &lower),
            (&format!("AND {position}(lower(name), ?2) = 1"), &lower),
        ] {
            match self.resources_where(kind, condition, text)? {
                found if found.len() == 1 => return Ok(found),
                found => several.extend(found),
            }
        }
        Ok(several)
    }

    pub fn resources(&self, kind: Kind, page: &Page) -> Result<Vec<StoredResource>> {
        self.resources_where(kind, &format!("AND ?2 = '' {}", page.clause("updated_at")), "")
    }

    pub fn delete_resource(&self, resource: &StoredResource) -> Result<()> {
        self.db.execute("DELETE FROM resources WHERE id = ?1", &[(&resource.identity.id).into()]).map(drop)
    }

    fn resources_where(&self, kind: Kind, condition: &str, argument: &str) -> Result<Vec<StoredResource>> {
        let query = format!("SELECT {COLUMNS} FROM resources WHERE kind = ?1 {condition}");
        Ok(self
            .db
            .rows(&query, &[kind.name().into(), argument.into()])?
            .into_iter()
            .flat_map(|row| read(kind, row))
            .collect())
    }
}

fn read(kind: Kind, row: Row) -> Option<StoredResource> {
    let [id, name, version, description, origin, text, created_at, updated_at] = row.try_into().ok()?;
    let [created_at, updated_at] = [created_at, updated_at].map(|text| text.parse().unwrap_or_default());
    let description = Some(description).filter(|text| !text.is_empty());
    Some(StoredResource {
        kind,
        identity: Identity { id, name },
        version,
        description,
        origin: origin.into(),
        text,
        created_at,
        updated_at,
    })
}
