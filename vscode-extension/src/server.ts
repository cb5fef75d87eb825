// The life of the language server.

import * as vscode from "vscode";
import { type ClientCapabilities, LanguageClient, type LanguageClientOptions, State, type StaticFeature } from "vscode-languageclient/node";
import { documentSelector } from "./documents";
import { findExecutable } from "./executable";
import { IncludedFiles } from "./included";
import { linkToPreview, showPredictedCommand } from "./pages";
import { filesNotification, pageRequest, showCommand, statusNotification } from "./protocol";
import { renameAcrossLanguages, renameFirst } from "./rename";
import type { StatusItem } from "./status";

const extras: StaticFeature = {
  fillClientCapabilities(capabilities: ClientCapabilities): void {
    capabilities.experimental = { forelinkStatus: true, forelinkFiles: true, forelinkProportionalFont: true, forelinkShellSetting: true };
  },
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};

export class Server {
  private client: LanguageClient | undefined;
  /** Starts and stops wait for each other, so that there is never a second server. */
  private turn = Promise.resolve();
  private wanted = false;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly status: StatusItem,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  async startOnce(): Promise<void> {
    if (!this.wanted) {
      await this.restart();
    }
  }

  async restartIfStarted(): Promise<void> {
    if (this.wanted) {
      await this.restart();
    }
  }

  restart(): Promise<void> {
    this.wanted = true;
    this.turn = this.stop()
      .then(() => this.start())
      .catch((error: unknown) => void this.reportFailure(error));
    return this.turn;
  }

  stop(): Promise<void> {
    this.turn = this.turn.then(async () => {
      const client = this.client;
      this.client = undefined;
      await client?.dispose().catch((error: unknown) => {
        this.log.warn(`The server did not stop in good order: ${String(error)}`);
      });
    });
    return this.turn;
  }

  async page(uri: vscode.Uri): Promise<string | undefined> {
    await this.startOnce();
    await this.turn;
    return (await this.client?.sendRequest(pageRequest, { uri: uri.toString() })) ?? undefined;
  }

  rename(): Promise<void> {
    return renameAcrossLanguages(this.client);
  }

  renameFirst(): void {
    if (this.client?.isRunning()) {
      renameFirst(this.client);
    }
  }

  private async start(): Promise<void> {
    const executable = findExecutable(this.context);
    this.log.info(`Starting ${[executable.command, ...(executable.args ?? [])].join(" ")}`);
    const client = new LanguageClient("forelink", "forelink", executable, this.clientOptions());
    client.registerFeature(extras);
    client.onNotification(statusNotification, (status) => {
      this.status.show(status);
    });
    let included = new IncludedFiles(client);
    client.onNotification(filesNotification, ({ uris }) => {
      included.add(uris);
    });
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Stopped) {
        // The client forgets its registrations, and may start the server again.
        included = new IncludedFiles(client);
        this.status.showFailure("The server has stopped.");
      }
    });
    this.client = client;
    await client.start();
  }

  private clientOptions(): LanguageClientOptions {
    return {
      documentSelector,
      outputChannel: this.log,
      initializationOptions: () => vscode.workspace.getConfiguration("forelink"),
      // The server takes its settings as they are pushed, as it does from every other editor.
      // eslint-disable-next-line @typescript-eslint/no-deprecated
      synchronize: { configurationSection: "forelink" },
      middleware: {
        handleDiagnostics: (uri, diagnostics, next): void => {
          diagnostics.forEach(linkToPreview);
          next(uri, diagnostics);
        },
        executeCommand: (command, args, next): unknown =>
          command === showCommand ? showPredictedCommand(String(args[0])) : next(command, args),
      },
    };
  }

  private async reportFailure(error: unknown): Promise<void> {
    const reason = error instanceof Error ? error.message : String(error);
    this.log.error(reason);
    this.status.showFailure(reason);
    if (await vscode.window.showErrorMessage(`forelink could not start. ${reason}`, "Open Settings")) {
      await vscode.commands.executeCommand("workbench.action.openSettings", "forelink.path");
    }
  }
}
