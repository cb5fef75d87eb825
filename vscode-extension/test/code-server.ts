// Real VS Code on loopback, with the extension installed, and a browser on it. Neither may reach any other host.

import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";

/** A loaded machine is slow, and only a failing run waits this long. */
export const patience = 180_000;

const settings = {
  "breadcrumbs.enabled": false,
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "files.refactoring.autoSave": false,
  "git.enabled": false,
  "json.schemaDownload.enable": false,
  "npm.fetchOnlinePackageInfo": false,
  "security.workspace.trust.banner": "never",
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

/** Resolves to its address. It and all that it starts end with this process. */
export function startCodeServer(programs: string, scratch: string): Promise<string> {
  mkdirSync(path.join(scratch, "data/User"), { recursive: true });
  writeFileSync(path.join(scratch, "data/User/settings.json"), JSON.stringify(settings));
  // Nothing else is inherited: inside a VS Code terminal, the variables would lead to the user's own editor.
  const env = { PATH: `${programs}:/usr/bin:/bin`, HOME: scratch, EXTENSIONS_GALLERY: "{}" };
  const program = path.join(programs, "code-server");
  const folders = ["--user-data-dir", path.join(scratch, "data"), "--extensions-dir", path.join(scratch, "extensions")];
  execFileSync(program, [...folders, "--install-extension", path.join(scratch, "forelink.vsix")], { env });

  const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-getting-started-override", "--disable-proxy"];
  const options = [...folders, ...quiet, "--bind-addr", "127.0.0.1:0", "--auth", "none"];
  const server = spawn(program, options, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  process.on("exit", () => {
    // The launcher does not `exec`, so the whole group must go.
    if (server.pid !== undefined && server.exitCode === null) {
      process.kill(-server.pid, "SIGKILL");
    }
  });
  return new Promise((resolve, reject) => {
    let log = "";
    const fail = (): void => {
      reject(new Error(`code-server did not start:\n${log}`));
    };
    server.on("exit", fail);
    setTimeout(fail, patience).unref();
    server.stdout.on("data", (chunk: Buffer) => {
      log += chunk.toString();
      const address = /listening on (http:\/\/127\.0\.0\.1:\d+)\//.exec(log)?.[1];
      if (address !== undefined) {
        resolve(address);
      }
    });
  });
}

export function startBrowser(): Promise<Browser> {
  return chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-quic",
      "--disable-sync",
      "--no-first-run",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
    timeout: patience,
  });
}

export async function openFolder(browser: Browser, address: string, folder: string): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
  page.setDefaultTimeout(patience);
  await page.goto(`${address}/?folder=${encodeURIComponent(folder)}`);
  return page;
}
