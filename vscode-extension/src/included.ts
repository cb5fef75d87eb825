// The files that a build reads and whose names do not show it, such as `arch/linux.gnu`. The server lists them.

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { documentSelector } from "./documents";

const id = "forelink.included";

export class IncludedFiles {
  /** It only grows, so that no open document loses the server half-way. */
  private readonly paths = new Set<string>();

  constructor(private readonly client: lsp.LanguageClient) {}

  add(uris: string[]): void {
    const known = this.paths.size;
    for (const uri of uris) {
      this.paths.add(vscode.Uri.parse(uri).fsPath);
    }
    if (this.paths.size === known) {
      return;
    }

    // A document that two registrations match would have each change sent twice, so one replaces the other.
    const all = [...documentSelector, ...[...this.paths].map((path) => ({ scheme: "file", pattern: asPattern(path) }))];
    const { client } = this;
    const changes = client.getFeature(lsp.DidChangeTextDocumentNotification.method);
    changes.clear();
    changes.register({ id, registerOptions: { documentSelector: all, syncKind: lsp.TextDocumentSyncKind.Incremental } });

    const registration = { id, registerOptions: { documentSelector: all } };
    client.getFeature(lsp.DidOpenTextDocumentNotification.method).register(registration);
    client.getFeature(lsp.DidSaveTextDocumentNotification.method).register(registration);
    client.getFeature(lsp.DidCloseTextDocumentNotification.method).register(registration);

    const capabilities = client.initializeResult?.capabilities ?? {};
    for (const feature of [
      client.getFeature(lsp.CodeActionRequest.method),
      client.getFeature(lsp.CodeLensRequest.method),
      client.getFeature(lsp.CompletionRequest.method),
      client.getFeature(lsp.DefinitionRequest.method),
      client.getFeature(lsp.DocumentSymbolRequest.method),
      client.getFeature(lsp.HoverRequest.method),
      client.getFeature(lsp.ReferencesRequest.method),
    ]) {
      feature.clear();
      feature.initialize(capabilities, all);
    }
  }
}

/** A pattern that matches just this path. Brackets are the only way to quote a character. */
function asPattern(path: string): string {
  return path.replace(/[[\]{}*?]/g, (sign) => `[${sign}]`);
}
