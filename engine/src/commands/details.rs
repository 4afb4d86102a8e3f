//! What `DESCRIBE EXTENDED` and `SHOW TABLE EXTENDED` tell, under Spark's headings and in its order.

use firesteel_sources::catalog::{
    Content, HIVE_CLASSES, Partition, Properties, Storage, StoredTable, location,
};
use firesteel_sources::redact::{shown_query, shown_value};
use firesteel_types::Settings;
use serde_json::{Value as Json, json};

use crate::Result;
use crate::catalog::{CATALOG_NAME, binding_of};

/// One fact, in the two forms in which it is shown.
pub struct Detail {
    pub heading: &'static str,
    pub text: String,
    pub json: Json,
}

/// Facts in their order. Those that are absent or empty are left out.
#[derive(Default)]
pub struct Details(pub Vec<Detail>);

impl Details {
    pub fn of_texts(texts: Vec<(&'static str, Option<String>)>) -> Self {
        let mut details = Self::default();
        texts.into_iter().for_each(|(heading, text)| details.text_if_any(heading, text));
        details
    }

    fn add(&mut self, heading: &'static str, text: String, json: Json) {
        self.0.push(Detail { heading, text, json });
    }

    fn text(&mut self, heading: &'static str, text: impl ToString) {
        self.add(heading, text.to_string(), text.to_string().into());
    }

    fn text_if_any(&mut self, heading: &'static str, text: Option<impl ToString>) {
        text.into_iter().for_each(|text| self.text(heading, text));
    }

    fn names(&mut self, heading: &'static str, names: &[String]) {
        let quoted = names.iter().map(|name| format!("`{}`", name.replace('`', "``")));
        self.add(heading, format!("[{}]", Vec::from_iter(quoted).join(", ")), json!(names));
    }

    fn pairs(&mut self, heading: &'static str, pairs: &Properties) {
        if let Some(text) = listed(pairs) {
            let shown = pairs.iter().map(|(key, it)| (key.clone(), shown_value(key, it).into()));
            self.add(heading, text, Json::Object(shown.collect()));
        }
    }

    fn buckets(&mut self, storage: &Storage) {
        if let Some(buckets) = &storage.buckets {
            self.add("Num Buckets", buckets.count.to_string(), buckets.count.into());
            self.names("Bucket Columns", &buckets.columns);
            self.names("Sort Columns", &buckets.sorted_by);
        }
    }

    fn files(&mut self, folder: Option<&str>, storage: &Storage) {
        self.text_if_any("Location", folder.map(location::url));
        if let Some(classes) =
            HIVE_CLASSES.iter().find(|it| storage.hive && it.format == storage.format)
        {
            self.text("Serde Library", classes.serde);
            self.text("InputFormat", classes.input);
            self.text("OutputFormat", classes.output);
        }
        self.pairs("Storage Properties", &storage.options);
    }

    pub fn of_table(stored: &StoredTable, settings: &Settings) -> Self {
        let (StoredTable { name, table, .. }, mut details) = (stored, Self::default());
        let (storage, provenance) = (table.storage(), &table.provenance);
        details.text("Catalog", CATALOG_NAME);
        details.text("Database", name.database());
        details.text("Table", name.table());
        details.text_if_any("Owner", provenance.owner.as_ref());
        if let Some(created) = provenance.created_text(settings) {
            details.add("Created Time", created, json!(provenance.created_in_utc()));
        }
        details.text("Last Access", "UNKNOWN");
        details.text_if_any("Created By", provenance.program.as_ref());
        let kind = storage.map(|it| if it.external { "EXTERNAL" } else { "MANAGED" });
        let has_metrics = matches!(&table.content, Content::View(view) if view.has_metrics);
        details.text("Type", kind.unwrap_or(if has_metrics { "METRIC_VIEW" } else { "VIEW" }));
        if let Some(storage) = storage {
            details.text("Provider", if storage.hive { "hive" } else { &storage.format });
            details.buckets(storage);
        }
        details.text_if_any("Comment", table.comment.as_ref());
        details.text_if_any("Collation", table.collation.as_ref());
        if let Content::View(view) = &table.content {
            details.text("View Text", shown_query(&view.sql));
            details.text("View Original Text", shown_query(&view.sql));
            // A view whose settings are refused can still be described.
            let binding = view.settings(settings).and_then(|own| binding_of(view, &own)).ok();
            details.text_if_any("View Schema Mode", binding.map(|binding| binding.name()));
            details.text("View Catalog and Namespace", format!("{CATALOG_NAME}.{}", view.database));
            details.names("View Query Output Columns", &view.query_columns);
        }
        details.pairs("Table Properties", &table.properties);
        if let Some(statistics) = &table.statistics {
            let mut json = json!({"size_in_bytes": statistics.bytes});
            statistics.rows.into_iter().for_each(|rows| json["num_rows"] = rows.into());
            details.add("Statistics", size(statistics.bytes, statistics.rows), json);
        }
        if let Some(storage) = storage {
            details.files(table.location(), storage);
            let has_partitions = storage.hive || table.is_partitioned();
            details.text_if_any("Partition Provider", has_partitions.then_some("Catalog"));
        }
        if let Some(storage) = storage.filter(|_| table.is_partitioned()) {
            details.names("Partition Columns", &storage.partitioned_by);
        }
        details
    }

    pub fn of_partition(
        stored: &StoredTable,
        partition: &Partition,
        settings: &Settings,
    ) -> Result<Self> {
        let (storage, mut details) = (stored.storage()?, Self::default());
        let values = partition_values(storage, partition);
        let texts = Vec::from_iter(values.iter().map(|(column, it)| format!("{column}={it}")));
        let json = values.iter().map(|(column, it)| (column.to_string(), json!(it))).collect();
        details.add("Partition Values", format!("[{}]", texts.join(", ")), Json::Object(json));
        let own = partition.storage.as_ref().and_then(|own| own.as_deref().ok());
        details.files(Some(&stored.partition_folder(partition, settings)?), own.unwrap_or(storage));
        details.text("Last Access", "UNKNOWN");
        if partition.rows.is_some() || partition.bytes.is_some() {
            let bytes = stored.partition_sizes(std::slice::from_ref(partition), settings)?[0];
            details.text("Partition Statistics", size(bytes, partition.rows));
        }
        Ok(details)
    }

    /// What follows the details of a partition.
    pub fn of_storage(stored: &StoredTable) -> Result<Self> {
        let (storage, mut details) = (stored.storage()?, Self::default());
        details.buckets(storage);
        details.files(stored.table.location(), storage);
        Ok(details)
    }

    /// A line for each.
    pub fn lines(&self) -> String {
        self.0.iter().map(|detail| format!("{}: {}\n", detail.heading, detail.text)).collect()
    }
}

/// Each partition column with its value.
pub fn partition_values<'a>(
    storage: &'a Storage,
    partition: &'a Partition,
) -> Vec<(&'a str, &'a str)> {
    let values = partition.values.iter();
    let values = values.map(|value| value.as_deref().unwrap_or("__HIVE_DEFAULT_PARTITION__"));
    storage.partitioned_by.iter().map(String::as_str).zip(values).collect()
}

fn size(bytes: u64, rows: Option<u64>) -> String {
    rows.map_or(format!("{bytes} bytes"), |rows| format!("{bytes} bytes, {rows} rows"))
}

pub fn listed(properties: &Properties) -> Option<String> {
    let items = properties.iter().map(|(key, value)| format!("{key}={}", shown_value(key, value)));
    (!properties.is_empty()).then(|| format!("[{}]", Vec::from_iter(items).join(", ")))
}
