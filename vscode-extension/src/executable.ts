// Which server to start, and with what arguments.

import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Executable } from "vscode-languageclient/node";

/** The settings that only a new server can take. */
export const launchSettings = ["forelink.path", "forelink.jobs", "forelink.allowShell"];

export function findExecutable(context: vscode.ExtensionContext): Executable {
  const settings = vscode.workspace.getConfiguration("forelink");
  const args = ["--stdio"];
  const jobs = settings.get<number>("jobs", 0);
  if (jobs > 0) {
    args.push("--jobs", String(jobs));
  }
  if (settings.get<boolean>("allowShell", false) && vscode.workspace.isTrusted) {
    args.push("--allow-shell");
  }
  // VS Code itself withholds an untrusted workspace's value: see `restrictedConfigurations`.
  const chosen = settings.get<string>("path", "");
  return { command: chosen ? chosenServer(chosen) : defaultServer(context), args };
}

function chosenServer(setting: string): string {
  const folder = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath : undefined;
  const expanded = setting.replace(/^~(?=\/)/, homedir).replace("${workspaceFolder}", (whole) => folder ?? whole);
  const candidates = expanded.includes("/") ? [path.resolve(folder ?? homedir(), expanded)] : onPath(expanded);
  const found = candidates.find(isProgram);
  if (found === undefined) {
    throw new Error(`forelink.path is "${setting}", and there is no program there.`);
  }
  return found;
}

function defaultServer(context: vscode.ExtensionContext): string {
  const found = [context.asAbsolutePath("dist/forelink"), ...onPath("forelink")].find(isProgram);
  if (found === undefined) {
    throw new Error("This copy of the extension holds no server, and there is none on PATH. Install forelink, or set forelink.path.");
  }
  return found;
}

/** Relative entries are left out: they would lead into the project. */
function onPath(name: string): string[] {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  return folders.filter((folder) => path.isAbsolute(folder)).map((folder) => path.join(folder, name));
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
