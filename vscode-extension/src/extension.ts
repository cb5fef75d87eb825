import * as vscode from "vscode";
import { hasWorkToDo, isChecked } from "./documents";
import { launchSettings } from "./executable";
import { pickConfiguration, showGaps, showMenu } from "./menus";
import { registerPages, showPage, showPageCommand } from "./pages";
import { Server } from "./server";
import { StatusItem } from "./status";

let running: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const log = vscode.window.createOutputChannel("forelink", { log: true });
  const status = new StatusItem();
  const server = new Server(context, status, log);
  running = server;
  context.subscriptions.push(
    log,
    status,
    registerPages((uri) => server.page(uri)),
    vscode.commands.registerCommand("forelink.showMenu", () => showMenu(status.current)),
    vscode.commands.registerCommand("forelink.showGaps", () => showGaps(status.current)),
    vscode.commands.registerCommand("forelink.pickConfiguration", () => pickConfiguration(status.current)),
    vscode.commands.registerCommand("forelink.rename", () => server.rename()),
    vscode.commands.registerCommand(showPageCommand, showPage),
    vscode.commands.registerCommand("forelink.restart", () => server.restart()),
    vscode.commands.registerCommand("forelink.showLog", () => {
      log.show();
    }),
    vscode.workspace.onDidOpenTextDocument(async (document) => {
      if (isChecked(document)) {
        await server.startOnce();
      }
    }),
    vscode.window.onDidChangeActiveTextEditor(() => {
      server.renameFirst();
    }),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (launchSettings.some((setting) => change.affectsConfiguration(setting))) {
        await server.restartIfStarted();
      }
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restartIfStarted()),
  );
  if (await hasWorkToDo()) {
    await server.startOnce();
  }
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
