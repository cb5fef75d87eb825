// VS Code asks one server to rename, and clangd or fortls would rename only its own language's half.

import * as vscode from "vscode";
import { type LanguageClient, RenameRequest } from "vscode-languageclient/node";
import { documentSelector } from "./documents";

/** The newest provider is asked first. forelink passes on every name but a link symbol's. */
export function renameFirst(client: LanguageClient): void {
  const feature = client.getFeature(RenameRequest.method);
  feature.clear();
  feature.initialize(client.initializeResult?.capabilities ?? {}, documentSelector);
}

export async function renameAcrossLanguages(client: LanguageClient | undefined): Promise<void> {
  if (client?.isRunning()) {
    renameFirst(client);
    await vscode.commands.executeCommand("editor.action.rename");
  }
}
