// Finds the keys of Secrets and ConfigMaps that a pod's containers cannot do without.
import { requiredKeysOf, type KeyReference } from '../../kube/pod-keys.ts';
import { listAt, textAt, textsAt, valueAt, type Json, type Path } from '../../model/json.ts';
import type { Workload } from '../../model/workload.ts';
import { expandedByKubelet } from '../containers/environment.ts';
import { variablesOf } from '../shell/variables.ts';

export interface KeyUse extends KeyReference {
  readonly because: string;
  /** The container, from the root of the manifest. */
  readonly path: Path;
  /** Whether the kubelet itself refuses to start the container without the key. */
  readonly isEnforced: boolean;
}

type Source = Pick<KeyReference, 'kind' | 'name'>;
/** Returns the keys that any revision of a source has, or `undefined` if it is not in the input. */
export type KnownKeys = (source: Source) => readonly string[] | undefined;
type Use = Omit<KeyUse, 'path'>;

export function keyUses({ spec, specPath }: Workload, keysOf: KnownKeys): KeyUse[] {
  return ['initContainers', 'containers'].flatMap((field) =>
    listAt(spec, field).flatMap((container, index) => {
      const uses = [
        ...enforcedUses(spec, container),
        ...variableUses(container, keysOf),
        ...fileUses(spec, container, keysOf),
      ];
      return uses.map((use) => ({ ...use, path: [...specPath, field, index] }));
    }),
  );
}

function enforcedUses(spec: Json, container: Json): Use[] {
  return requiredKeysOf(spec, container).map((reference) => ({
    ...reference,
    isEnforced: true,
    because:
      reference.usedAs === 'variable'
        ? 'A container does not start while a key that its env names is missing.'
        : 'A volume is not mounted while a key among its items is missing.',
  }));
}

function commandOf(container: Json): string[] {
  return [...textsAt(container, 'command'), ...textsAt(container, 'args')];
}

/** `envFrom` names no key, so one is needed only if the container's command or `env` expands its variable. */
function variableUses(container: Json, keysOf: KnownKeys): Use[] {
  const sources = listAt(container, 'envFrom').map((entry) => {
    const kind = valueAt(entry, 'secretRef') ? ('Secret' as const) : ('ConfigMap' as const);
    const reference = valueAt(entry, 'secretRef') ?? valueAt(entry, 'configMapRef');
    const [name, prefix] = [textAt(reference, 'name') ?? '', textAt(entry, 'prefix') ?? ''];
    return { kind, name, prefix, keys: keysOf({ kind, name }), isOptional: valueAt(reference, 'optional') === true };
  });
  // A source that is not in the input may set any variable.
  if (sources.length === 0 || sources.some(({ keys }) => !keys)) return [];
  const env = listAt(container, 'env');
  const command = commandOf(container);
  const expandable = [...command, ...env.map((entry) => textAt(entry, 'value') ?? '')].join('\n');
  const byKubelet = [...expandable.matchAll(/(?<!\$)\$\((\w+)\)/g)].map(([, variable]) => variable!);
  // The image's entry point may be a shell, so any argument may be a script.
  const scripts = expandable.includes('$') ? command.map((word) => expandedByKubelet(word, new Map())) : [];
  const { expanded, handled } = variablesOf(scripts);
  const variables = new Set([...byKubelet, ...expanded]);

  return [...variables].flatMap((variable): Use | [] => {
    if (env.some((entry) => textAt(entry, 'name') === variable) || handled.has(variable)) return [];
    const [source, other] = sources.filter(({ prefix, keys }) => keys!.some((key) => prefix + key === variable));
    if (!source || other || source.isOptional) return [];
    const { kind, name, prefix } = source;
    const because = `Its container uses the variable ${variable}, which envFrom takes from there when it starts.`;
    return { kind, name, key: variable.slice(prefix.length), usedAs: 'variable', isEnforced: false, because };
  });
}

/** A volume without `items` has a file for each key, which is needed if a `subPath` or the command names it. */
function fileUses(spec: Json, container: Json, keysOf: KnownKeys): Use[] {
  const command = commandOf(container).join('\n');
  return listAt(container, 'volumeMounts').flatMap((mount) => {
    const volume = listAt(spec, 'volumes').find((one) => textAt(one, 'name') === textAt(mount, 'name'));
    const [subPath, folder] = [textAt(mount, 'subPath'), textAt(mount, 'mountPath')?.replace(/\/$/, '')];
    const files = wholeSourcesOf(volume).flatMap((source) => (keysOf(source) ?? []).map((key) => ({ ...source, key })));
    return files.flatMap((file): Use | [] => {
      const isUsed = subPath ? subPath === file.key : readsFile(command, `${folder}/${file.key}`);
      if (!isUsed || files.some((other) => other !== file && other.key === file.key)) return [];
      const because = subPath
        ? 'A subPath mounts that key, and the container gets an empty folder in place of a missing one.'
        : `Its command names the file ${folder}/${file.key}, which is that key.`;
      return { ...file, usedAs: 'file', isEnforced: false, because };
    });
  });
}

function wholeSourcesOf(volume: Json | undefined): Source[] {
  return [volume, ...listAt(volume, 'projected', 'sources')].flatMap((holder): Source | [] => {
    const source = valueAt(holder, 'secret') ?? valueAt(holder, 'configMap');
    const name = textAt(source, 'name') ?? textAt(source, 'secretName');
    if (!name || valueAt(source, 'optional') === true || listAt(source, 'items').length > 0) return [];
    return { kind: valueAt(holder, 'secret') ? 'Secret' : 'ConfigMap', name };
  });
}

/** A script that tests for the file is taken to cope without it. */
function readsFile(command: string, file: string): boolean {
  if (!command.includes(file)) return false;
  const words = command.split(/[\s"'=;<>|&(),@]+/);
  const isTested = words.some(
    (word, index) =>
      word === file && /^-[efrsx]$/.test(words[index - 1] ?? '') && /^(\[\[?|test|!)$/.test(words[index - 2] ?? ''),
  );
  return words.includes(file) && !isTested;
}
