// Read-only documents: the rules' pages, which the server holds, and predicted commands.

import * as vscode from "vscode";
import { pageScheme } from "./protocol";

const commandAuthority = "command";

export function registerPages(fromServer: (uri: vscode.Uri) => Promise<string | undefined>): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(pageScheme, {
    provideTextDocumentContent: (uri) => (uri.authority === commandAuthority ? uri.query : fromServer(uri)),
  });
}

export async function showPredictedCommand(text: string): Promise<void> {
  const uri = vscode.Uri.from({ scheme: pageScheme, authority: commandAuthority, path: "/predicted.sh", query: text });
  await vscode.window.showTextDocument(uri, { preview: true, viewColumn: vscode.ViewColumn.Beside });
}
