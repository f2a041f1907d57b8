// Writes sets to a file, and runs a command on it.
import { dump } from 'js-yaml';
import { folderWith, tideway } from '../cli.ts';

export const yamlOf = (...objects) => objects.map((one) => dump(one, { noRefs: true })).join('---\n');
export const run = (command: string, yaml: string, ...flags: string[]) =>
  tideway([command, 'set.yaml', ...flags], { cwd: folderWith({ 'set.yaml': yaml }) });
export const lineOf = (yaml: string, text: string) => yaml.split('\n').findIndex((line) => line.includes(text)) + 1;
