// Uses the packaged extension as a person would. tests/editors/run starts this, and says what the arguments hold.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import type { Locator, Page } from "playwright-core";
import { openFolder, patience, startBrowser, startCodeServer } from "./code-server";

const [programs = "", scratch = ""] = process.argv.slice(2);
const project = path.join(scratch, "heat");
const marker = path.join(scratch, "started");

const rows = (page: Page, within: string, text: string | RegExp): Locator => page.locator(`${within} .monaco-list-row`, { hasText: text });
const problems = (page: Page, text: string): Locator => rows(page, ".markers-panel", text);
const status = (page: Page, text: RegExp): Locator => page.locator('[id="forelink.forelink.status"]', { hasText: text });

/** A key or click is lost where the editor is not ready for it yet, so it is repeated until it has its effect. */
async function until(effect: Locator, act: () => Promise<void>): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      await act();
      await effect.first().waitFor({ timeout: 3_000 * attempt });
      return;
    } catch (error) {
      if (attempt === 8) {
        throw error;
      }
    }
  }
}

/** On a loaded machine VS Code may give up on starting its extensions, and then the window needs a reload. */
async function afterLoading(page: Page, effect: Locator): Promise<void> {
  await effect.waitFor({ timeout: patience / 2 }).catch(async () => {
    console.log("vscode: reloading the window");
    await page.reload();
    await effect.waitFor();
  });
}

/** The folder is not trusted, and its settings name a server of its own. */
function layTrap(): void {
  const program = path.join(project, ".vscode/server");
  mkdirSync(path.dirname(program));
  writeFileSync(program, `#!/bin/sh\ntouch ${marker}\n`, { mode: 0o755 });
  writeFileSync(path.join(project, ".vscode/settings.json"), JSON.stringify({ "forelink.path": program }));
}

async function showsTheFaults(page: Page): Promise<void> {
  await afterLoading(page, status(page, /\d errors/));
  assert(!existsSync(marker), "an untrusted workspace chose the server");
  await until(problems(page, "device/rdc-required"), async () => {
    if (!(await page.locator(".markers-panel").isVisible())) {
      await page.locator('[id="status.problems"]').click();
    }
  });
  await problems(page, "link/missing-library").first().waitFor();
}

async function opensTheRulesPage(page: Page): Promise<void> {
  const link = problems(page, "device/rdc-required").first().locator("a.monaco-link");
  await until(page.locator(".view-line", { hasText: /#\sdevice\/rdc-required/ }), () => link.click());
  await page.locator('.tab[data-resource-name="rdc-required.md"]').click({ button: "middle" });
}

async function appliesTheQuickFix(page: Page): Promise<void> {
  const before = readFileSync(path.join(project, "Makefile"), "utf8");
  const fix = rows(page, ".action-widget", /rdc|-dc/).first();
  await until(fix, async () => {
    await page.keyboard.press("Escape");
    await problems(page, "device/rdc-required").first().dblclick();
    await page.locator(".squiggly-error").first().waitFor();
    await page.keyboard.press("Control+Period");
  });
  if (process.env.SCREENSHOT) {
    await page.screenshot({ path: process.env.SCREENSHOT });
  }
  await page.keyboard.press("Enter");
  await page.locator('.tab.dirty[data-resource-name="Makefile"]').waitFor();
  await problems(page, "device/rdc-required").first().waitFor({ state: "detached" });
  assert.equal(readFileSync(path.join(project, "Makefile"), "utf8"), before, "the Makefile was saved");
}

async function showsTheCommand(page: Page): Promise<void> {
  await page.locator('.tab[data-resource-name="Makefile"]').click();
  await until(page.locator(".view-line", { hasText: /mpif90\s-o\sheat/ }), () => page.locator(".codelens-decoration a", { hasText: "forelink: heat " }).click());
}

async function picksAConfiguration(page: Page): Promise<void> {
  writeFileSync(path.join(project, "forelink.toml"), "[configurations.lean]\n[configurations.full]\n");
  const choice = (text: string): Locator => rows(page, ".quick-input-widget", text);
  await until(choice("lean"), async () => {
    await page.keyboard.press("Escape");
    await status(page, /forelink/).click();
    await choice("Select configuration").click({ timeout: 10_000 });
  });
  await choice("lean").click();
  await status(page, /errors?.*lean/).waitFor();
}

async function reportsAMissingServer(page: Page): Promise<void> {
  mkdirSync(path.join(scratch, "data/Machine"), { recursive: true });
  writeFileSync(path.join(scratch, "data/Machine/settings.json"), JSON.stringify({ "forelink.path": "/no/such/forelink" }));
  await page.reload();
  await afterLoading(page, status(page, /failed/).and(page.locator('[aria-label*="there is no program there"]')));
}

async function main(): Promise<void> {
  layTrap();
  const [address, browser] = await Promise.all([startCodeServer(programs, scratch), startBrowser()]);
  const page = await openFolder(browser, address, project);
  try {
    for (const step of [showsTheFaults, opensTheRulesPage, appliesTheQuickFix, showsTheCommand, picksAConfiguration, reportsAMissingServer]) {
      console.log(`vscode: ${step.name}`);
      await step(page);
    }
  } catch (error) {
    console.error(`The window showed:\n${await page.locator("body").innerText()}`);
    throw error;
  } finally {
    await browser.close();
  }
}

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => process.exit(1));
}
main().then(
  () => process.exit(0),
  (error: unknown) => {
    console.error(error);
    process.exit(1);
  },
);
