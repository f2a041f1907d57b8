import { join, posix } from 'node:path';
import { isRecord, listAt, textAt, valueAt, type Json, type JsonObject } from '../../../model/json.ts';
import { confined, leadsOut } from '../../files/confine.ts';
import { filesUnder, kindOfPath, readText, relativePath } from '../../files/files.ts';
import { matchesAcrossFolders, matchesEachStep, matchesPath } from '../../files/globs.ts';
import { normalize } from '../../go-template/text-functions.ts';
import { renderFailed } from '../../result/errors.ts';
import { parseValue } from '../../yaml/documents.ts';
import { locate } from '../locate-repository.ts';
import type { GeneratorRun, Parameters } from './parameters.ts';

export async function fromGit(options: Json, run: GeneratorRun): Promise<Parameters[]> {
  const { owner, parent, syntax } = run;
  const wantsFolders = listAt(options, 'directories').length > 0;
  const entries = listAt(options, wantsFolders ? 'directories' : 'files');
  const globs = (excluded: boolean): string[] =>
    entries
      .filter((entry) => (valueAt(entry, 'exclude') === true) === excluded)
      .map((entry) => textAt(entry, 'path') ?? '');
  const [includes, excludes] = [globs(false), globs(true)];
  const address = { url: textAt(options, 'repoURL') ?? '', revision: textAt(options, 'revision') ?? '' };
  const repository = await locate({ ...address, path: fixedPartOf(includes[0] ?? '').split('/')[0]! }, owner, parent);
  run.repositories.push(repository);

  // Files are matched as by `git ls-files`, where `*` crosses slashes.
  const matches = (path: string) => (glob: string) =>
    wantsFolders ? matchesEachStep(glob, path) : matchesPath(glob, path) || matchesAcrossFolders(glob, path);
  const paths = new Set(includes.flatMap((glob) => pathsUnder(repository.path, fixedPartOf(glob), wantsFolders)));
  const chosen = [...paths].filter((path) => includes.some(matches(path)) && !excludes.some(matches(path))).sort();
  const prefix = textAt(options, 'pathParamPrefix');
  const described = (folder: string, file?: string): Parameters => {
    const parameters = pathParameters(folder, file, syntax.isGo);
    return prefix ? syntax.shape({ [prefix]: parameters }) : parameters;
  };
  if (wantsFolders) return chosen.map((folder) => described(folder));
  return chosen.flatMap((name) => {
    const path = confined(repository.path, join(repository.path, name));
    parent.context.boundary.checkSettings(path);
    run.files.push(path);
    const value = parseValue(readText(path) ?? '{');
    const sets = Array.isArray(value) ? value : [value === null ? {} : value];
    if (!sets.every(isRecord)) throw renderFailed(`${parent.context.show(path)} is not a YAML map, or a list of maps`);
    return sets.map((set) => ({ ...syntax.shape(set), ...described(posix.dirname(name), posix.basename(name)) }));
  });
}

function fixedPartOf(glob: string): string {
  return posix.dirname(glob.replace(/[*?[{].*/s, 'x'));
}

function pathsUnder(repository: string, start: string, wantsFolders: boolean): string[] {
  const folders: string[] = [];
  const top = confined(repository, join(repository, start));
  const enter = (folder: string): boolean => !leadsOut(repository, folder) && folders.push(folder) > 0;
  const skip = (name: string): boolean => (wantsFolders ? name.startsWith('.') : name === '.git');
  const files = kindOfPath(top) ? filesUnder(top, { enter, skip }) : [];
  return (wantsFolders ? folders : files).map((path) => relativePath(repository, path));
}

function pathParameters(path: string, filename: string | undefined, isGo: boolean): JsonObject {
  const [basename, segments] = [posix.basename(path), path.split('/')];
  const names = {
    basename,
    basenameNormalized: normalize(basename),
    ...(filename && { filename, filenameNormalized: normalize(filename) }),
  };
  if (isGo) return { path: { path, ...names, segments } };
  return {
    path,
    ...Object.fromEntries(Object.entries(names).map(([key, value]) => [`path.${key}`, value])),
    ...Object.fromEntries(segments.map((segment, index) => [`path[${index}]`, segment])),
  };
}
