// The verdict in the status bar.

import * as vscode from "vscode";
import type { Status } from "./protocol";

const unknown: Status = {
  state: "checking",
  errors: 0,
  warnings: 0,
  summary: "",
  toolchain: "",
  gaps: [],
  configurations: [],
  configuration: "",
  isEmpty: false,
  unsaved: [],
  problem: null,
};

export class StatusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  current = unknown;

  constructor() {
    this.item.name = "forelink";
    this.item.command = "forelink.showMenu";
  }

  show(sent: Partial<Status>): void {
    // `forelink.path` may name an older server, which sends less.
    const status = { ...unknown, ...sent };
    this.current = status;
    const unsaved = status.unsaved.length > 0 ? `${status.unsaved.join(", ")} not saved` : "";
    const toolchain = status.isEmpty ? "" : status.toolchain;
    const details = [verdict(status), unsaved, count(status.gaps.length, "gap"), status.configuration, toolchain];
    this.item.text = `$(${icon(status)}) forelink: ${plain(details.filter(Boolean).join(" · "))}`;
    this.item.tooltip = [status.summary, status.toolchain && `Toolchain: ${status.toolchain}`].filter(Boolean).join("\n");
    this.item.backgroundColor = status.state === "failed" ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    this.item.show();
  }

  showFailure(reason: string): void {
    this.show({ ...unknown, state: "failed", summary: reason });
  }

  dispose(): void {
    this.item.dispose();
  }
}

/** Labels take `$(name)` for an icon, and Makefiles are full of that. */
export function plain(text: string): string {
  return text.replace(/\$\([\w~-]+\)/g, (reference) => `\\${reference}`);
}

export function count(number: number, noun: string): string {
  return number === 0 ? "" : `${number} ${noun}${number === 1 ? "" : "s"}`;
}

function verdict({ state, errors, warnings, isEmpty }: Status): string {
  if (state !== "ready") {
    return state;
  }
  if (isEmpty && errors + warnings === 0) {
    return "nothing to check";
  }
  return [count(errors, "error"), count(warnings, "warning")].filter(Boolean).join(", ") || "no faults";
}

function icon({ state, errors, warnings, gaps, isEmpty, unsaved }: Status): string {
  if (state === "checking") {
    return "sync~spin";
  }
  if (state === "failed" || errors > 0) {
    return "error";
  }
  if (warnings > 0) {
    return "warning";
  }
  if (unsaved.length > 0) {
    return "save";
  }
  if (isEmpty) {
    return "circle-slash";
  }
  return gaps.length > 0 ? "question" : "check";
}
