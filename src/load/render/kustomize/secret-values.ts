import { posix } from 'node:path';
import { leavesOf, type KeyValue } from '../../../kube/secrets/inner-values.ts';
import { secretValuesOf, type SecretValue } from '../../../kube/secrets/mask.ts';
import { listAt, recordAt, textAt, textsAt, type Json, type JsonObject } from '../../../model/json.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { LoadMessages } from '../../result/messages.ts';
import { parseDocuments } from '../../yaml/documents.ts';
import { asSecretValue } from '../render-errors.ts';
import type { Sandbox } from '../sandbox.ts';

export function secretsOfOverlay(sandbox: Sandbox, edits: JsonObject, context: LoadContext): SecretValue[] {
  const own = sandbox.names.flatMap((name) => {
    const text = sandbox.textOf(name)!;
    const documents = /secret/i.test(text) ? parseDocuments(text, name, new LoadMessages()) : [];
    return documents.flatMap(({ value }) => {
      const kind = textAt(value, 'kind');
      if (kind === 'Secret') return secretValuesOf(recordAt(value));
      const generators = kind === 'SecretGenerator' ? [value] : listAt(value, 'secretGenerator');
      const read = (file: string): string => sandbox.textOf(posix.join(posix.dirname(name), file)) ?? '';
      return generators.flatMap((generator) => sourcesOf(generator, read)).map(asSecretValue);
    });
  });
  // An Application or a Kustomization of a mapped repository may have supplied the edits.
  return [...own, ...(context.boundary.mapsOutside ? leavesOf(edits).map(asSecretValue) : [])];
}

function sourcesOf(generator: Json, read: (file: string) => string): KeyValue[] {
  const envFiles = [...textsAt(generator, 'envs'), textAt(generator, 'env') ?? ''];
  const assignments = [...textsAt(generator, 'literals'), ...envFiles.flatMap((file) => read(file).split('\n'))];
  return [
    ...assignments.map(split),
    ...textsAt(generator, 'files')
      .map(split)
      .map(([key, file]): KeyValue => [key, read(file)]),
  ];
}

/** With no equals sign, all of it is the value. */
function split(assignment: string): KeyValue {
  const equals = assignment.indexOf('=');
  return [assignment.slice(0, Math.max(equals, 0)), assignment.slice(equals + 1).replace(/^(["'])(.*)\1$/, '$2')];
}
