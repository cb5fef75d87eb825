// The pickers behind the status item.

import * as vscode from "vscode";
import type { Location } from "vscode-languageclient/node";
import type { Gap, Status } from "./protocol";
import { count, plain } from "./status";

/** A picker cuts off a row that is longer than this, and cannot wrap it. */
const rowLength = 76;

export async function showMenu(status: Status): Promise<void> {
  const choices = [
    ...(status.unsaved.length > 0 ? [{ label: "$(save) Save all files", command: "workbench.action.files.saveAll" }] : []),
    { label: "$(error) Show problems", command: "workbench.actions.view.problems" },
    { label: "$(question) Show what could not be checked", description: count(status.gaps.length, "gap"), command: "forelink.showGaps" },
    { label: "$(settings) Select configuration", command: "forelink.pickConfiguration" },
    { label: "$(output) Show log", command: "forelink.showLog" },
    { label: "$(debug-restart) Restart server", command: "forelink.restart" },
  ];
  const chosen = await vscode.window.showQuickPick(choices, { placeHolder: status.summary });
  if (chosen) {
    await vscode.commands.executeCommand(chosen.command);
  }
}

export async function showGaps(status: Status): Promise<void> {
  if (status.state !== "ready") {
    await explainNoResult(status);
    return;
  }
  if (status.gaps.length === 0) {
    void vscode.window.showInformationMessage(status.isEmpty ? status.summary : "forelink could check everything.");
    return;
  }
  const chosen = await vscode.window.showQuickPick(status.gaps.flatMap(rowsOf), { placeHolder: "What forelink could not know" });
  if (chosen) {
    await reveal(chosen.location);
  }
}

/** Its place as a heading, then what is unknown, then the remedy. */
function rowsOf({ location, message, remedy }: Gap): (vscode.QuickPickItem & { location: Location })[] {
  const place = `${vscode.workspace.asRelativePath(vscode.Uri.parse(location.uri))}:${location.range.start.line + 1}`;
  const unknown = remedy ? message.slice(0, -`; ${remedy}`.length) : message;
  const labels = [
    ...wrapped(`${place}: ${unknown}`).map((line, index) => `$(${index === 0 ? "question" : "blank"}) ${plain(line)}`),
    ...wrapped(remedy ?? "").map((line, index) => `$(${index === 0 ? "lightbulb" : "blank"}) ${plain(line)}`),
  ];
  return [{ label: "", kind: vscode.QuickPickItemKind.Separator, location }, ...labels.map((label) => ({ label, location }))];
}

function wrapped(text: string): string[] {
  const lines = text.match(new RegExp(`\\S.{0,${rowLength - 1}}(?=\\s|$)|\\S{${rowLength}}`, "g"));
  return lines ?? [];
}

async function reveal({ uri, range }: Location): Promise<void> {
  const place = new vscode.Position(range.start.line, range.start.character);
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), { selection: new vscode.Range(place, place) });
}

async function explainNoResult({ state, summary, problem }: Status): Promise<void> {
  if (state === "checking") {
    void vscode.window.showInformationMessage("forelink has no result yet.");
    return;
  }
  // A notification takes `[text](target)` for a link, and the summary quotes the project's files.
  const chosen = await vscode.window.showErrorMessage(summary.replaceAll("](", "] ("), ...(problem ? ["Show"] : []));
  if (chosen && problem) {
    await reveal(problem);
  }
}

export async function pickConfiguration(status: Status): Promise<void> {
  const { state, configurations } = status;
  if (state !== "ready" && configurations.length === 0) {
    await explainNoResult(status);
    return;
  }
  const settings = vscode.workspace.getConfiguration("forelink");
  const current = settings.get<string>("configuration", "");
  if (configurations.length === 0 && current === "") {
    void vscode.window.showInformationMessage("This project has one configuration. Name others under [configurations] in forelink.toml.");
    return;
  }
  const choices = ["", ...configurations].map((name) => ({
    label: plain(name) || "All configurations",
    description: name === status.configuration ? "selected" : "",
    name,
  }));
  const chosen = await vscode.window.showQuickPick(choices, { placeHolder: "The configuration to check" });
  if (chosen) {
    const target = vscode.workspace.workspaceFolders ? vscode.ConfigurationTarget.Workspace : vscode.ConfigurationTarget.Global;
    await settings.update("configuration", chosen.name, target);
  }
}
