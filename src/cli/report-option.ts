import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { InvalidArgumentError, Option } from 'commander';

export interface ReportFlag {
  readonly report?: string;
}

/** It is checked before the run, so that a slip costs neither a manifest nor the report of a long apply. */
export function reportOption(): Option {
  return new Option('--report <file.html>', 'also write the result as a page that works offline').argParser((file) => {
    if (!/\.html?$/i.test(file)) throw new InvalidArgumentError('Name a file that ends in .html.');
    if (isFolder(file)) throw new InvalidArgumentError('It is a folder.');
    if (!isFolder(dirname(file))) throw new InvalidArgumentError(`There is no folder ${dirname(file)}.`);
    return file;
  });
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}
