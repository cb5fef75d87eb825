// The pickers behind the status item.

import * as vscode from "vscode";
import type { Status } from "./protocol";
import { count, plain } from "./status";

export async function showMenu(status: Status): Promise<void> {
  const choices = [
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

export async function showGaps({ state, gaps }: Status): Promise<void> {
  if (gaps.length === 0) {
    void vscode.window.showInformationMessage(state === "ready" ? "forelink could check everything." : "forelink has no result yet.");
    return;
  }
  const choices = gaps.map(({ location, message }) => {
    const uri = vscode.Uri.parse(location.uri);
    const place = new vscode.Position(location.range.start.line, location.range.start.character);
    return { label: plain(`${vscode.workspace.asRelativePath(uri)}:${place.line + 1}`), detail: plain(message), uri, place };
  });
  const chosen = await vscode.window.showQuickPick(choices, { placeHolder: "What forelink could not know", matchOnDetail: true });
  if (chosen) {
    await vscode.window.showTextDocument(chosen.uri, { selection: new vscode.Range(chosen.place, chosen.place) });
  }
}

export async function pickConfiguration({ configurations }: Status): Promise<void> {
  const settings = vscode.workspace.getConfiguration("forelink");
  const current = settings.get<string>("configuration", "");
  if (configurations.length === 0 && current === "") {
    void vscode.window.showInformationMessage("This project has one configuration. Name others under [configurations] in forelink.toml.");
    return;
  }
  const choices = ["", ...configurations].map((name) => ({
    label: plain(name) || "All configurations",
    description: name === current ? "selected" : "",
    name,
  }));
  const chosen = await vscode.window.showQuickPick(choices, { placeHolder: "The configuration to check" });
  if (chosen) {
    const target = vscode.workspace.workspaceFolders ? vscode.ConfigurationTarget.Workspace : vscode.ConfigurationTarget.Global;
    await settings.update("configuration", chosen.name, target);
  }
}
