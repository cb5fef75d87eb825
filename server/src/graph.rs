//! `--graph`: each build's objects, libraries and programs, with the broken edges marked.

use std::io::{self, Write};

use forelink_engine::navigate::{Graph, NodeKind};

use crate::cli::GraphKind;
use crate::run::Run;

const MAX_FAULTS_SHOWN: usize = 3;
const RED: &str = "#d1242f";

pub fn print(run: &Run, kind: GraphKind, out: &mut impl Write) -> io::Result<()> {
    let titled = |graph: Graph| {
        let configuration = graph.configuration.map(|name| format!(" ({name})")).unwrap_or_default();
        (graph.entry.relative_to(run.working_folder) + &configuration, graph)
    };
    let graphs: Vec<_> = run.analyses.iter().flat_map(|analysis| analysis.graphs()).map(titled).collect();
    match kind {
        GraphKind::Dot => dot(&graphs, out),
        GraphKind::Mermaid => mermaid(&graphs, out),
    }
}

fn dot(graphs: &[(String, Graph)], out: &mut impl Write) -> io::Result<()> {
    let quoted = |lines: Vec<String>| {
        let escape = |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        format!("\"{}\"", lines.iter().map(escape).collect::<Vec<_>>().join("\\n"))
    };

    let broken = format!(", color=\"{RED}\", fontcolor=\"{RED}\", penwidth=2");
    writeln!(out, "digraph forelink {{\n  graph [rankdir=LR, fontname=Helvetica]")?;
    writeln!(out, "  node [fontname=Helvetica]\n  edge [fontname=Helvetica, fontsize=11]")?;

    for (build, (title, graph)) in graphs.iter().enumerate() {
        writeln!(out, "  subgraph cluster_{build} {{\n    label={}", quoted(label(Some(title), &[])))?;
        for (index, node) in graph.nodes.iter().enumerate() {
            let shape = match node.kind {
                NodeKind::Object => "shape=box",
                NodeKind::Library => "shape=folder",
                NodeKind::External => "shape=ellipse",
                NodeKind::Program => "shape=box, peripheries=2",
            };
            let (label, style) = (
                quoted(label(Some(&node.title), &node.faults)),
                if node.faults.is_empty() { "" } else { &broken },
            );
            writeln!(out, "    b{build}n{index} [label={label}, {shape}{style}]")?;
        }
        for edge in &graph.edges {
            write!(out, "    b{build}n{} -> b{build}n{}", edge.from, edge.to)?;
            if !edge.faults.is_empty() {
                write!(out, " [label={}, style=dashed{broken}]", quoted(label(None, &edge.faults)))?;
            }
            writeln!(out)?;
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

fn mermaid(graphs: &[(String, Graph)], out: &mut impl Write) -> io::Result<()> {
    let quoted = |lines: Vec<String>| {
        let escape = |it: char| {
            if it.is_alphanumeric() || " .,:/()_-".contains(it) {
                it.to_string()
            } else {
                format!("#{};", u32::from(it))
            }
        };
        let lines: Vec<String> = lines.iter().map(|line| line.chars().map(escape).collect()).collect();
        format!("\"{}\"", lines.join("<br>"))
    };

    let broken = format!("stroke:{RED},stroke-width:2px,color:{RED}");
    writeln!(out, "flowchart LR")?;
    for (build, (title, graph)) in graphs.iter().enumerate() {
        writeln!(out, "  subgraph b{build}[{}]", quoted(label(Some(title), &[])))?;
        for (index, node) in graph.nodes.iter().enumerate() {
            let (open, close) = match node.kind {
                NodeKind::Object => ("[", "]"),
                NodeKind::Library => ("[(", ")]"),
                NodeKind::External => ("([", "])"),
                NodeKind::Program => ("[[", "]]"),
            };
            let class = if node.faults.is_empty() { "" } else { ":::broken" };
            writeln!(
                out,
                "    b{build}n{index}{open}{}{close}{class}",
                quoted(label(Some(&node.title), &node.faults))
            )?;
        }
        for edge in &graph.edges {
            let arrow = if edge.faults.is_empty() {
                "-->".to_owned()
            } else {
                format!("-.->|{}|", quoted(label(None, &edge.faults)))
            };
            writeln!(out, "    b{build}n{} {arrow} b{build}n{}", edge.from, edge.to)?;
        }
        writeln!(out, "  end")?;
    }

    let edges = graphs.iter().flat_map(|(_, graph)| &graph.edges).enumerate();
    for (index, _) in edges.filter(|(_, edge)| !edge.faults.is_empty()) {
        writeln!(out, "  linkStyle {index} {broken}")?;
    }
    writeln!(out, "  classDef broken {broken}")
}

fn label(title: Option<&String>, faults: &[String]) -> Vec<String> {
    let shown = title.into_iter().chain(faults.iter().take(MAX_FAULTS_SHOWN));
    let more =
        (faults.len() > MAX_FAULTS_SHOWN).then(|| format!("and {} more", faults.len() - MAX_FAULTS_SHOWN));
    shown.map(|line| line.replace(char::is_control, " ")).chain(more).collect()
}

#[cfg(test)]
mod tests {
    use forelink_engine::navigate::{Edge, Node};
    use forelink_model::FilePath;

    use super::*;

    fn drawn(draw: impl Fn(&[(String, Graph)], &mut Vec<u8>) -> io::Result<()>) -> String {
        let node = |title: &str, kind| Node { title: title.to_owned(), kind, faults: Vec::new() };
        let nodes = vec![node("a\"]\\N<b>\n.o", NodeKind::Object), node("app", NodeKind::Program)];
        let edges = vec![Edge { from: 0, to: 1, faults: vec!["operator|".to_owned()] }];
        let mut out = Vec::new();
        draw(
            &[(
                "Makefile".to_owned(),
                Graph { entry: FilePath::new("/Makefile"), configuration: None, nodes, edges },
            )],
            &mut out,
        )
        .unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn names_stay_text_in_dot() {
        let text = drawn(dot);
        assert!(text.contains(r#"b0n0 [label="a\"]\\N<b> .o", shape=box]"#), "{text}");
        assert!(text.contains(r#"b0n0 -> b0n1 [label="operator|", style=dashed"#), "{text}");
    }

    #[test]
    fn names_stay_text_in_mermaid() {
        let text = drawn(mermaid);
        assert!(text.contains(r#"b0n0["a#34;#93;#92;N#60;b#62; .o"]"#), "{text}");
        assert!(text.contains("b0n0 -.->|\"operator#124;\"| b0n1\n  end\n  linkStyle 0 "), "{text}");
    }
}
