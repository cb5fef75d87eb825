// VS Code asks one server to rename, and clangd or fortls would rename only its own language's half.

import * as vscode from "vscode";
import { type LanguageClient, RenameRequest } from "vscode-languageclient/node";
import { documentSelector } from "./documents";

let turn = 0;

/** The newest provider is asked first. forelink passes on every name but a link symbol's. */
export function renameFirst(client: LanguageClient): void {
  // The registration before this one stays, since a renaming may have begun with it.
  const id = `forelink.rename.${turn++ % 2}`;
  const feature = client.getFeature(RenameRequest.method);
  feature.unregister(id);
  const registerOptions = { documentSelector, prepareProvider: true };
  feature.register({ id, registerOptions });
}

export async function renameAcrossLanguages(client: LanguageClient | undefined): Promise<void> {
  if (client?.isRunning()) {
    renameFirst(client);
    await vscode.commands.executeCommand("editor.action.rename");
  }
}
