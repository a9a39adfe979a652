//! One row of a test's data.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Either;

use super::{Layer, Variable};

/// No text in UTF-8 has this byte.
const END_OF_CELL: u8 = 0xff;

/// The place of each variable among the cells of a table's row.
pub type ColumnPlaces = Arc<IndexMap<String, usize>>;

#[derive(Clone, Debug)]
pub enum DataRow {
    Listed(Layer),
    /// Variables take a hundred times the room of short cells, so they are made only when the row runs.
    OfTable {
        columns: ColumnPlaces,
        cells: Arc<[u8]>,
    },
}

impl DataRow {
    pub fn of_table<'a>(columns: &ColumnPlaces, cells: impl Iterator<Item = &'a str>) -> Self {
        let cells = cells.flat_map(|cell| cell.bytes().chain([END_OF_CELL])).collect();
        Self::OfTable { columns: columns.clone(), cells }
    }

    pub fn layer(&self) -> Layer {
        match self {
            Self::Listed(layer) => layer.clone(),
            Self::OfTable { columns, cells } => {
                let cells: Vec<_> = cells.split(|byte| *byte == END_OF_CELL).collect();
                let variable = |place: usize| Some(Variable::constant(String::from_utf8_lossy(cells.get(place)?)));
                Arc::new(columns.iter().filter_map(|(name, place)| Some((name.clone(), variable(*place)?))).collect())
            }
        }
    }

    pub fn columns(&self) -> impl Iterator<Item = &String> {
        match self {
            Self::Listed(layer) => Either::Left(layer.keys()),
            Self::OfTable { columns, .. } => Either::Right(columns.keys()),
        }
    }

    pub fn has(&self, column: &str) -> bool {
        match self {
            Self::Listed(layer) => layer.contains_key(column),
            Self::OfTable { columns, .. } => columns.contains_key(column),
        }
    }

    /// Those of `rows` that can differ in their columns. In a table, that is the first.
    pub fn of_each_shape(rows: &[Self]) -> &[Self] {
        if let [Self::OfTable { .. }, ..] = rows { &rows[..1] } else { rows }
    }
}
