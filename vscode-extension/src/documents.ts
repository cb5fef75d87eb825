// The files that the server hears about. Stock VS Code opens Fortran as plain text, so names count too.

import * as vscode from "vscode";

const languages = ["c", "cpp", "cuda-cpp", "FortranFreeForm", "FortranFixedForm", "makefile", "cmake", "shellscript"];
const fortran = ["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08", "cuf"];
const patterns = [
  `**/*.{${fortran.flatMap((suffix) => [suffix, suffix.toUpperCase()]).join(",")}}`,
  "**/*.{hip,inc,fh,fi,in,mk,make,cmake,am,m4,slurm,sbatch,pbs,job}",
  "**/{Makefile,makefile,Make,make}.*",
  "**/{CMakeLists.txt,CMakePresets.json,CMakeUserPresets.json,compile_commands.json,forelink.toml}",
  "**/{meson.build,meson.options,meson_options.txt,fpm.toml,configure.ac}",
];

export const documentSelector = [
  ...languages.map((language) => ({ scheme: "file", language })),
  ...patterns.map((pattern) => ({ scheme: "file", pattern })),
];

/** A `workspaceContains` event would do this, but VS Code gives up its search after seconds on a slow disk. */
export async function hasWorkToDo(): Promise<boolean> {
  if (vscode.workspace.textDocuments.some(isChecked)) {
    return true;
  }
  const sources = `**/{forelink.toml,*.c,*.cc,*.cpp,*.cxx,*.cu,*.hip,${fortran.map((suffix) => `*.${suffix},*.${suffix.toUpperCase()}`).join(",")}}`;
  return (await vscode.workspace.findFiles(sources, undefined, 1)).length > 0;
}

export function isChecked(document: vscode.TextDocument): boolean {
  return vscode.languages.match(documentSelector, document) > 0;
}
