// Uses the packaged extension as a person would. tests/editors/run starts this, and says what the arguments hold.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import type { Locator, Page } from "playwright-core";
import { openFolder, patience, startBrowser, startCodeServer } from "./code-server";

const [programs = "", scratch = ""] = process.argv.slice(2);
const project = path.join(scratch, "heat");
const marker = path.join(scratch, "started");

const rows = (page: Page, within: string, text: string | RegExp): Locator => page.locator(`${within} .monaco-list-row`, { hasText: text });
const problems = (page: Page, text: string): Locator => rows(page, ".markers-panel", text);
const tab = (page: Page, name: string): Locator => page.locator(`.tab[data-resource-name="${name}"]`);
const line = (page: Page, text: RegExp): Locator => page.locator(".view-line", { hasText: text });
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

/** The Makefile's variables move to a file whose name does not show what it is. */
function includeVariables(): void {
  const makefile = readFileSync(path.join(project, "Makefile"), "utf8");
  const rules = makefile.indexOf("CUDA_OBJS =");
  mkdirSync(path.join(project, "arch"));
  writeFileSync(path.join(project, "arch/linux.gnu"), makefile.slice(0, rules));
  writeFileSync(path.join(project, "Makefile"), `include arch/linux.gnu\n\n${makefile.slice(rules)}`);
}

/** Opens a file, with the cursor at `line:column`. */
async function open(page: Page, name: string, place: string): Promise<void> {
  await until(page.locator(`.editor-group-container.active .monaco-editor.focused[data-uri$="${name}"]`), async () => {
    await page.keyboard.press("Escape");
    await page.keyboard.press("Control+P");
    await page.locator(".quick-input-widget input").fill(`${name}:${place}`, { timeout: 10_000 });
    await rows(page, ".quick-input-widget", name).first().click({ timeout: 10_000 });
    // Left over the editor, the pointer would open a hover that covers the text.
    await page.mouse.move(0, 0);
  });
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
  const preview = page.locator(".tab", { hasText: "Preview rdc-required.md" });
  await until(preview, () => link.click());
  await page.frameLocator("iframe.webview").frameLocator("#active-frame").locator("h1", { hasText: "device/rdc-required" }).waitFor();
  await preview.click({ button: "middle" });
}

async function fixesAnIncludedFileWithAnUnsavedLine(page: Page): Promise<void> {
  const included = path.join(project, "arch/linux.gnu");
  const before = readFileSync(included, "utf8");
  await open(page, "linux.gnu", "1:1");
  await page.keyboard.insertText("# Linux\n");
  await status(page, /linux.gnu not saved/).waitFor();

  const fix = rows(page, ".action-widget", /rdc|-dc/).first();
  await until(fix, async () => {
    await page.keyboard.press("Escape");
    await problems(page, "device/rdc-required").first().dblclick();
    await page.locator(".squiggly-error").first().waitFor();
    // Soon after the cursor moves, VS Code asks for actions by itself, and that request would replace the key's.
    await page.waitForTimeout(1_000);
    await page.keyboard.press("Control+Period");
  });
  if (process.env.SCREENSHOT) {
    await page.screenshot({ path: process.env.SCREENSHOT });
  }
  await page.keyboard.press("Enter");
  await problems(page, "device/rdc-required").first().waitFor({ state: "detached" });
  await tab(page, "linux.gnu").click();
  await line(page, /^NVCCFLAGS\s=\s-O2\s-arch=sm_80\s-rdc=true$/).waitFor();
  assert.equal(readFileSync(included, "utf8"), before, "the included file was saved");
}

async function renamesAcrossLanguages(page: Page): Promise<void> {
  await open(page, "heat.f90", "24:9");
  const box = page.locator("input.rename-input");
  await until(box, () => page.keyboard.press("F2"));
  await box.fill("spread_heat");
  await page.keyboard.press("Enter");
  await line(page, /call\sspread_heat\(/).waitFor();
  await open(page, "diffuse.cu", "11:1");
  await line(page, /void\sspread_heat\(/).waitFor();
}

async function forgetsTheTabOfADeletedFile(page: Page): Promise<void> {
  const [source, away] = [path.join(project, "material.cu"), path.join(scratch, "material.cu")];
  await open(page, "material.cu", "1:1");
  renameSync(source, away);
  await status(page, /1 gap/).waitFor();
  assert(await tab(page, "material.cu").isVisible(), "the tab has closed, so it proves nothing");
  renameSync(away, source);
  await status(page, /1 gap/).waitFor({ state: "detached" });
}

async function showsTheCommand(page: Page): Promise<void> {
  await open(page, "Makefile", "1:1");
  const lens = page.locator(".codelens-decoration a", { hasText: "forelink: heat " });
  await lens.waitFor();
  await until(line(page, /mpif90\s-o\sheat/), () => lens.click({ timeout: 10_000 }));
}

async function showsARemedyInFull(page: Page): Promise<void> {
  mkdirSync(path.join(project, "tool"));
  writeFileSync(path.join(project, "tool/tool.c"), "int main(void) { return 0; }\n");
  writeFileSync(path.join(project, "tool/Makefile"), "SITE_LIBS := $(shell ./conf --libs)\ntool: tool.c\n\tgcc -o $@ $^ $(SITE_LIBS)\n");
  await status(page, /1 gap/).waitFor();
  await until(rows(page, ".quick-input-widget", "forelink.allowShell"), async () => {
    await page.keyboard.press("Escape");
    await status(page, /forelink/).click();
    await rows(page, ".quick-input-widget", "could not be checked").click({ timeout: 10_000 });
  });
  for (const label of await page.locator(".quick-input-widget .monaco-icon-label-container:visible").all()) {
    assert(await label.evaluate((it: { scrollWidth: number; clientWidth: number }) => it.scrollWidth <= it.clientWidth), "a row is cut off");
  }
}

async function picksAConfiguration(page: Page): Promise<void> {
  const choice = (text: string): Locator => rows(page, ".quick-input-widget", text);
  const openPicker = async (): Promise<void> => {
    await page.keyboard.press("Escape");
    await status(page, /forelink/).click();
    await choice("Select configuration").click({ timeout: 10_000 });
  };
  writeFileSync(path.join(project, "forelink.toml"), "[configuration.lean]\n");
  await status(page, /failed/).waitFor();
  await until(page.locator(".notification-toast", { hasText: "forelink.toml: unknown key" }), openPicker);

  writeFileSync(path.join(project, "forelink.toml"), "[configurations.lean]\n[configurations.full]\n");
  await status(page, /errors?/).waitFor();
  await until(choice("lean"), openPicker);
  await choice("lean").click();
  await status(page, /errors?.*lean/).waitFor();
}

/** In a folder with only C, and no file open, so it also shows that such a folder starts the server. */
async function reportsAMissingServer(page: Page): Promise<void> {
  mkdirSync(path.join(scratch, "data/Machine"), { recursive: true });
  writeFileSync(path.join(scratch, "data/Machine/settings.json"), JSON.stringify({ "forelink.path": "/no/such/forelink" }));
  await page.goto(`${new URL(page.url()).origin}/?folder=${encodeURIComponent(path.join(project, "tool"))}`);
  await afterLoading(page, status(page, /failed/).and(page.locator('[aria-label*="there is no program there"]')));
}

const steps = [
  showsTheFaults,
  opensTheRulesPage,
  fixesAnIncludedFileWithAnUnsavedLine,
  renamesAcrossLanguages,
  forgetsTheTabOfADeletedFile,
  showsTheCommand,
  showsARemedyInFull,
  picksAConfiguration,
  reportsAMissingServer,
];

async function main(): Promise<void> {
  layTrap();
  includeVariables();
  const [address, browser] = await Promise.all([startCodeServer(programs, scratch), startBrowser()]);
  const page = await openFolder(browser, address, project);
  try {
    for (const step of steps) {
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
