// What the server adds to LSP. Its side is server/src/lsp/protocol.rs.

import { type Location, NotificationType, RequestType } from "vscode-languageclient/node";

export interface Gap {
  location: Location;
  /** It ends in the remedy, after a semicolon. */
  message: string;
  remedy?: string | null;
}

export interface Status {
  state: "checking" | "ready" | "failed";
  errors: number;
  warnings: number;
  /** How much was checked, or why nothing was. */
  summary: string;
  toolchain: string;
  gaps: Gap[];
  configurations: string[];
  /** The one that is checked, or empty for all. */
  configuration: string;
  /** There was nothing to check. */
  isEmpty: boolean;
  /** The names of the build files whose edits the build does not see yet. */
  unsaved: string[];
  /** Where the reason for a failure is shown. */
  problem: Location | null;
}

export const statusNotification = new NotificationType<Status>("forelink/status");

/** Lists the files that the builds read, and whose names do not show it. */
export const filesNotification = new NotificationType<{ uris: string[] }>("forelink/files");

/** Answers with the Markdown behind a diagnostic's link. */
export const pageRequest = new RequestType<{ uri: string }, string | null, never>("forelink/page");

export const pageScheme = "forelink";

/** A code lens's command. Its argument is the text to show. */
export const showCommand = "forelink.showCommand";
