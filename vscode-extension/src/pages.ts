// Read-only documents: the rules' pages, which the server holds, and predicted commands.

import * as vscode from "vscode";
import { pageScheme } from "./protocol";

const commandAuthority = "command";

export const showPageCommand = "forelink.showPage";

export function registerPages(fromServer: (uri: vscode.Uri) => Promise<string | undefined>): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(pageScheme, {
    provideTextDocumentContent: (uri) => (uri.authority === commandAuthority ? uri.query : fromServer(uri)),
  });
}

/** A diagnostic's own link would open the page's Markdown source. */
export function linkToPreview(diagnostic: vscode.Diagnostic): void {
  const { code } = diagnostic;
  if (typeof code === "object" && code.target.scheme === pageScheme) {
    const target = vscode.Uri.from({ scheme: "command", path: showPageCommand, query: JSON.stringify([code.target.path]) });
    diagnostic.code = { value: code.value, target };
  }
}

export async function showPage(path: string): Promise<void> {
  await vscode.commands.executeCommand("markdown.showPreviewToSide", vscode.Uri.from({ scheme: pageScheme, authority: "rules", path }));
}

export async function showPredictedCommand(text: string): Promise<void> {
  const uri = vscode.Uri.from({ scheme: pageScheme, authority: commandAuthority, path: "/predicted.sh", query: text });
  await vscode.window.showTextDocument(uri, { preview: true, viewColumn: vscode.ViewColumn.Beside });
}
