// The chart repositories that the user has added with `helm repo add`.
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { listAt, textAt } from '../../model/json.ts';
import { readValue } from '../yaml/documents.ts';

interface HelmRepository {
  readonly name: string;
  readonly url: string;
}

/** Where Helm lists them, with their credentials. */
export function repositoriesFile(): string {
  const { HELM_REPOSITORY_CONFIG, HELM_CONFIG_HOME, XDG_CONFIG_HOME, APPDATA = '' } = process.env;
  const usual = join(homedir(), process.platform === 'darwin' ? 'Library/Preferences' : '.config');
  const home = HELM_CONFIG_HOME || join(XDG_CONFIG_HOME || (process.platform === 'win32' ? APPDATA : usual), 'helm');
  return resolve(HELM_REPOSITORY_CONFIG || join(home, 'repositories.yaml'));
}

function repositories(): HelmRepository[] {
  return listAt(readValue(repositoriesFile()), 'repositories').flatMap((entry) => {
    const [name, url] = [textAt(entry, 'name'), textAt(entry, 'url')];
    return name && url ? { name, url } : [];
  });
}

/** The repository of a chart that is named as `REPOSITORY/CHART`. */
export function repositoryNamedIn(chart: string): HelmRepository | undefined {
  const [, prefix] = /^([^/]+)\/[^/]+$/.exec(chart) ?? [];
  return prefix === undefined ? undefined : repositories().find(({ name }) => name === prefix);
}

export function repositoryAt(url: string): HelmRepository | undefined {
  const bare = (text: string): string => text.replace(/\/+$/, '');
  return repositories().find((repository) => bare(repository.url) === bare(url));
}
