// The edits that can be planted in a repository. Each is made on the text, as a person would make it.
import { basename, dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import {
  buildOf,
  documentsIn,
  entriesOf,
  harmOf,
  nameOf,
  SECRET_MAKERS,
  type Deployer,
  type Loose,
} from './referee.ts';
import type { WorkingCopy } from './working-copy.ts';

export const KINDS = ['wave', 'hook', 'dependsOn', 'path', 'moved'] as const;

export interface Planted {
  readonly what: string;
  /** Why it is a real mistake. A harmless edit has none. */
  readonly harm?: string;
}

export interface Edit {
  readonly kind: (typeof KINDS)[number];
  /** Edits of one kind are drawn from each variant in turn. */
  readonly variant: string;
  readonly file: string;
  /** Makes the edit. It returns nothing if the referee cannot tell what the edit does. */
  plant(): Planted | undefined;
}

/** One YAML document, which may be a template. */
interface Site {
  readonly file: string;
  readonly text: string;
  readonly kind: string;
  readonly isTemplate: boolean;
}

const NEEDED = ['ConfigMap', 'Secret', 'ServiceAccount', 'PersistentVolumeClaim', ...SECRET_MAKERS];

export function editsIn(copy: WorkingCopy): Edit[] {
  const files = copy
    .git('ls-files', '*.yaml')
    .filter((file) => !/(^|\/)(\.|(tests?|docs|starters|rendered)\/)/.test(file));
  const sites = files
    .filter((file) => copy.has(file))
    .flatMap((file) =>
      copy
        .read(file)
        .split(/^---.*\n/m)
        .map((text) => ({
          file,
          text,
          kind: /^kind: *(\w+)/m.exec(text)?.[1] ?? '',
          isTemplate: file.includes('/templates/'),
        })),
    );
  const has = (group: string): boolean =>
    sites.some(({ text }) => new RegExp(`^apiVersion: ${group}/`, 'm').test(text));
  const gitOps = has('kustomize.toolkit.fluxcd.io')
    ? 'flux'
    : sites.some(({ kind }) => kind === 'Application') && has('argoproj.io')
      ? 'argocd'
      : undefined;
  const planter = new Planter(copy, sites, gitOps);
  return sites.flatMap((site) => [
    ...planter.orders(site),
    ...planter.paths(site),
    ...planter.moves(site),
    ...planter.dependencies(site),
  ]);
}

/** Drops the middle letter of the last word of a name or a path. */
function misspelt(name: string): string {
  const { index, 0: word } = /[a-z]{3,}(?=[^a-z]*(\.\w+)?$)/i.exec(name) ?? { index: 0, 0: name };
  const at = index + (word.length >> 1);
  return name.slice(0, at) + name.slice(at + 1);
}

function escaped(text: string): string {
  return text.replace(/[^\w\s]/g, '\\$&');
}

/** Matches a whole value of YAML, quoted or not, that follows `lead`. */
function valuePattern(lead: string, value: string): RegExp {
  return new RegExp(`(?<=^ *(?:${lead}) +["']?)${escaped(value)}(?=["']? *(#.*)?$)`, 'm');
}

class Planter {
  readonly #copy: WorkingCopy;
  readonly #gitOps?: Deployer;
  /** The Kustomizations and HelmReleases that a kustomization lists. */
  readonly #fluxObjects: { site: Site; object: Loose }[];

  constructor(copy: WorkingCopy, sites: readonly Site[], gitOps: Deployer | undefined) {
    this.#copy = copy;
    this.#gitOps = gitOps;
    const listed = new Set(
      sites.flatMap((site) => this.#entriesOf(site).map((entry) => join(dirname(site.file), entry))),
    );
    this.#fluxObjects = sites
      .filter(({ file, text }) => listed.has(file) && /^apiVersion: (kustomize|helm)\.toolkit/m.test(text))
      .flatMap((site) => documentsIn(site.text).map((object) => ({ site, object })));
  }

  /** A wave or a hook on a workload, or on an object of a kind that workloads need. */
  orders(site: Site): Edit[] {
    const deployer = this.#deployerOf(site);
    const isWorkload = ['Job', 'Deployment', 'StatefulSet'].includes(site.kind);
    if (!(isWorkload || NEEDED.includes(site.kind)) || (deployer !== 'argocd' && deployer !== 'helm')) return [];
    const annotating = (kind: Edit['kind'], key: string, value: string): Edit =>
      this.#built(kind, isWorkload ? 'workload' : 'needed object', site, () => {
        const line = `    ${key}: "${value}"`;
        const [metadata = ''] = /^metadata:\n((?:[ {#].*)?\n)*/m.exec(site.text) ?? [];
        const old = new RegExp(`^ +"?${escaped(key)}"?:.*`, 'm');
        const edited = old.test(metadata)
          ? metadata.replace(old, line)
          : metadata.replace(/^ {2}annotations:$/m.test(metadata) ? /^ {2}annotations:$/m : /^metadata:$/m, (found) =>
              found === 'metadata:' ? `${found}\n  annotations:\n${line}` : `${found}\n${line}`,
            );
        this.#replace(
          site,
          site.text.replace(metadata, () => edited),
        );
        return `${key}: ${value} on a ${site.kind}`;
      });
    if (deployer === 'helm') {
      if (site.kind === 'Deployment' || site.kind === 'StatefulSet') return [];
      return [annotating('hook', 'helm.sh/hook', isWorkload ? 'pre-install,pre-upgrade' : 'post-install,post-upgrade')];
    }
    const hook = annotating('hook', 'argocd.argoproj.io/hook', isWorkload ? 'PreSync' : 'PostSync');
    const wave = annotating('wave', 'argocd.argoproj.io/sync-wave', isWorkload ? '-20' : '20');
    return isWorkload && site.kind !== 'Job' ? [wave] : [wave, hook];
  }

  /** A typo in a kustomization's entry, or in the path of a Flux Kustomization or an Application. */
  paths(site: Site): Edit[] {
    const { file, text, kind } = site;
    const entries = this.#entriesOf(site).map((entry) =>
      this.#built('path', 'kustomization', site, () => {
        this.#replace(site, text.replace(valuePattern('-|path:|- path:', entry), misspelt(entry)));
        return `${misspelt(entry)} for ${entry}`;
      }),
    );
    const isSource = kind === 'Application' || this.#fluxObjects.some((one) => one.site === site);
    const path = isSource ? /^ {2,6}path: *["']?([\w./-]{4,})["']?$/m.exec(text)?.[1] : undefined;
    if (!path) return entries;
    const plant = (): Planted | undefined => {
      const roots = file.split('/').map((_, index, steps) => join(...steps.slice(0, index), '.'));
      const isThere = (name: string): boolean => roots.some((root) => this.#copy.has(join(root, name)));
      if (!isThere(path) || isThere(misspelt(path)) || (site.isTemplate && !buildOf(file, this.#copy)))
        return undefined;
      this.#replace(site, text.replace(valuePattern('path:', path), misspelt(path)));
      return { what: `${misspelt(path)} for ${path}`, harm: 'the folder is not there' };
    };
    return [...entries, { kind: 'path', variant: 'source', file, plant }];
  }

  /** A file that is renamed, or taken out of its chart or overlay. */
  moves(site: Site): Edit[] {
    const { file, kind, isTemplate } = site;
    if (!NEEDED.includes(kind)) return [];
    const kustomization = join(dirname(file), 'kustomization.yaml');
    const renamed = file.replace(/\.yaml$/, '-main.yaml');
    const relist = (entry: string): void => {
      const pattern = new RegExp(`^( *- +)(\\./)?${escaped(basename(file))}\\b.*\n?`, 'm');
      if (!isTemplate && this.#copy.has(kustomization))
        this.#copy.write(kustomization, this.#copy.read(kustomization).replace(pattern, entry && `$1${entry}\n`));
    };
    const rename = (keepsListed: boolean): string => {
      this.#copy.git('mv', file, renamed);
      if (keepsListed) relist(basename(renamed));
      return `renamed${isTemplate || keepsListed ? '' : ', and still listed by its old name'}`;
    };
    const takeOut = (): string => {
      this.#copy.git('rm', '--quiet', file);
      relist('');
      return `a ${kind} taken out`;
    };
    return [
      this.#built('moved', 'taken out', site, takeOut),
      ...(isTemplate ? [] : [this.#built('moved', 'renamed', site, () => rename(false))]),
      this.#built('moved', 'renamed with care', site, () => rename(true), true),
    ];
  }

  /** A dependsOn with a typo, a dependency that is renamed, a cycle, and an entry that only repeats what holds. */
  dependencies(site: Site): Edit[] {
    const object = this.#fluxObjects.find((one) => one.site === site)?.object;
    const named = (name: string) =>
      this.#fluxObjects.filter((one) => one.object.kind === object.kind && one.object.metadata?.name === name);
    return (object?.spec?.dependsOn ?? []).flatMap(({ name, namespace }: Loose): Edit[] => {
      const [target, ...others] = named(name);
      if (!target || others.length > 0 || object.spec.suspend || named(misspelt(name)).length > 0) return [];
      const edit = (variant: string, at: Site, text: string, planted: Planted): Edit[] => {
        const plant = (): Planted => (this.#replace(at, text), planted);
        return text === at.text ? [] : [{ kind: 'dependsOn', variant, file: at.file, plant }];
      };
      const depending = ({ text }: Site, on: string, where?: string): string => {
        const entry = `- {name: ${on}${where ? `, namespace: ${where}` : ''}}\n`;
        return /^ {2}dependsOn:/m.test(text)
          ? text.replace(/(?<=^ {2}dependsOn:\n(?: *#.*\n)*)( *)(?=-)/m, `$1${entry}$1`)
          : text.replace(/^spec:\n/m, `$&  dependsOn:\n    ${entry}`);
      };
      const [start, harm] = [site.text.search(/^ {2}dependsOn:/m), `no ${object.kind} has that name`];
      const typo =
        site.text.slice(0, start) + site.text.slice(start).replace(valuePattern('- name:', name), misspelt(name));
      const renamed = target.site.text.replace(/(?<=^metadata:\n(?: .*\n)*? {2}name: (?:&\w+ )?)[\w-]+/m, '$&-main');
      const home = object.metadata.namespace;
      const [further] = target.object.spec?.dependsOn ?? [];
      return [
        ...edit('typo', site, typo, { what: `${misspelt(name)} for ${name}`, harm }),
        ...edit('renamed', target.site, renamed, { what: `${name} renamed`, harm: `${nameOf(object)} depends on it` }),
        ...(namespace && !home
          ? []
          : edit('cycle', target.site, depending(target.site, object.metadata.name, namespace && home), {
              what: `${name} depends on ${object.metadata.name}`,
              harm: 'each waits for the other',
            })),
        ...(further
          ? edit('implied', site, depending(site, further.name, further.namespace ?? namespace), {
              what: `${object.metadata.name} depends on ${further.name} too`,
            })
          : []),
      ];
    });
  }

  /** An edit that the referee judges by what is built before and after it. */
  #built(kind: Edit['kind'], variant: string, site: Site, edit: () => string, changesNoObject = false): Edit {
    const plant = (): Planted | undefined => {
      const build = buildOf(site.file, this.#copy);
      const before = build?.();
      if (!build || !before) return undefined;
      const what = edit();
      const after = build();
      const harm = harmOf(before, after, this.#deployerOf(site));
      // A build that an annotation breaks shows a slip of this script, and not the mistake that was meant.
      if (!after && (kind === 'wave' || kind === 'hook')) return undefined;
      if (harm) return { what, harm };
      // A workload outside this build may need what was taken out or delayed, so only these edits count as harmless.
      const isOfWorkload =
        variant === 'workload' && !isDeepStrictEqual(before, after) && !before.some((one) => one.kind === 'Namespace');
      return changesNoObject || isOfWorkload ? { what } : undefined;
    };
    return { kind, variant, file: site.file, plant };
  }

  #deployerOf({ isTemplate }: Site): Deployer {
    return this.#gitOps ?? (isTemplate ? 'helm' : 'kubectl');
  }

  #entriesOf({ file, text }: Site): string[] {
    return basename(file) === 'kustomization.yaml' ? entriesOf(documentsIn(text)[0]) : [];
  }

  #replace({ file, text }: Site, edited: string): void {
    this.#copy.write(
      file,
      this.#copy.read(file).replace(text, () => edited),
    );
  }
}
