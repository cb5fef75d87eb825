// What the server adds to LSP. Its side is server/src/lsp/protocol.rs.

import { type Location, NotificationType, RequestType } from "vscode-languageclient/node";

export interface Gap {
  location: Location;
  message: string;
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
}

export const statusNotification = new NotificationType<Status>("forelink/status");

/** Answers with the Markdown behind a diagnostic's link. */
export const pageRequest = new RequestType<{ uri: string }, string | null, never>("forelink/page");

export const pageScheme = "forelink";

/** A code lens's command. Its argument is the text to show. */
export const showCommand = "forelink.showCommand";
