//! The report: one HTML file that needs no network, with the finding, the plots and what was left out.
//!
//! All text passes through `maud`, which escapes it.

use maud::{DOCTYPE, Markup, PreEscaped, Render, html};
use serde_json::Value;

use crate::output::{Exclusion, Record};
use crate::text::{self, Listing};

const STYLE: &str = include_str!("style.css");

/// The browser itself refuses to fetch anything for the page.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// The middle of a report, between the findings and the exclusions that the run's record supplies.
#[derive(Default)]
pub struct Report {
    body: String,
}

impl Report {
    /// Starts a section.
    pub fn section(&mut self, title: &str) -> &mut Self {
        self.add(html! { h2 { (title) } })
    }

    /// Starts a part of a section.
    pub fn heading(&mut self, title: &str) -> &mut Self {
        self.add(html! { h3 { (title) } })
    }

    /// Adds a paragraph.
    pub fn text(&mut self, paragraph: impl AsRef<str>) -> &mut Self {
        self.add(html! { p { (paragraph.as_ref()) } })
    }

    /// Adds plots side by side, as many to a row as fit, above one caption that says how to read them.
    pub fn figure(
        &mut self,
        plots: impl IntoIterator<Item = impl Render>,
        caption: impl AsRef<str>,
    ) -> &mut Self {
        self.add(html! {
            figure {
                div.plots { @for plot in plots { (plot) } }
                figcaption { (caption.as_ref()) }
            }
        })
    }

    /// Adds a part that the reader can fold away, such as one cell type of many.
    pub fn fold(
        &mut self,
        title: &str,
        note: &str,
        is_open: bool,
        fill: impl FnOnce(&mut Self),
    ) -> &mut Self {
        let mut inner = Self::default();
        fill(&mut inner);
        self.add(html! {
            details open[is_open] { summary { b { (title) } span { (note) } } (PreEscaped(inner.body)) }
        })
    }

    /// Adds a [`Listing`], or any markup.
    pub fn add(&mut self, content: impl Render) -> &mut Self {
        content.render_to(&mut self.body);
        self
    }

    /// The whole page.
    pub fn into_page(self, title: &str, record: &Record) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) }
                    style { (PreEscaped(STYLE)) }
                }
                body { main {
                    p.command { "screplica " (record.invocation.command) }
                    h1 { (title) }
                    div.findings { @for finding in &record.findings { p { (finding) } } }
                    @for warning in &record.warnings { p.warning { (warning) } }
                    (PreEscaped(self.body))
                    h2 { "What was left out" }
                    (exclusions(&record.excluded))
                    h2 { "How this was run" }
                    (provenance(record))
                } }
            }
        };
        page.into_string()
    }
}

fn exclusions(excluded: &[Exclusion]) -> Markup {
    const MAX_NAMES: usize = 40;
    let has_groups = excluded.iter().any(|exclusion| exclusion.group.is_some());
    let skipped = usize::from(!has_groups);
    let mut listing = Listing::new(&["Group", "Left out", "Why", "Which"][skipped..]);
    for Exclusion {
        kind,
        group,
        count,
        names,
        reason,
    } in excluded
    {
        let group = group.as_deref().unwrap_or("(everywhere)");
        listing.row(
            &[
                group,
                &text::plural(*count, kind),
                reason,
                &text::list(names, MAX_NAMES),
            ][skipped..],
        );
    }
    html! { @if listing.is_empty() { p { "Nothing." } } @else { (listing) } }
}

fn provenance(record: &Record) -> Markup {
    // Where and on how many threads it ran is no part of a result, and would make equal reports differ.
    let options = record.invocation.options.iter().filter(|(name, value)| {
        let is_unset = matches!(value, Value::Null | Value::Bool(false))
            || value.as_array().is_some_and(Vec::is_empty);
        !is_unset && !["out", "threads"].contains(&name.as_str())
    });
    html! {
        dl {
            @for input in &record.inputs { dt { "input" } dd { (input.path.display()) } }
            @for (name, value) in &record.facts { dt { (name) } dd { (value) } }
            dt { "options" }
            dd { @for (name, value) in options { code { (name) "=" (value.to_string()) } " " } }
            dt { "version" }
            dd { "screplica " (record.version) }
        }
    }
}
