import { posix } from 'node:path';
import { leavesOf, type Setting } from '../../../kube/secrets/inner-values.ts';
import { secretValuesOf, type SecretValue } from '../../../kube/secrets/mask.ts';
import { listAt, recordAt, textAt, textsAt, type Json, type JsonObject } from '../../../model/json.ts';
import type { Reading } from '../../context/load-context.ts';
import { Remarks } from '../../result/diagnostics.ts';
import { parseDocuments } from '../../yaml/documents.ts';
import { asSecretValue } from '../render-errors.ts';
import type { Bundle } from '../sandbox.ts';

/** The values of the Secrets that a Kustomize build reads or generates. */
export function secretsOfOverlay(sandbox: Bundle, edits: JsonObject, context: Reading): SecretValue[] {
  const own = sandbox.names.flatMap((name) => {
    const text = sandbox.textOf(name)!;
    const documents = /secret/i.test(text) ? parseDocuments(text, name, new Remarks()) : [];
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

function sourcesOf(generator: Json, read: (file: string) => string): Setting[] {
  const envFiles = [...textsAt(generator, 'envs'), textAt(generator, 'env') ?? ''];
  const assignments = [...textsAt(generator, 'literals'), ...envFiles.flatMap((file) => read(file).split('\n'))];
  return [
    ...assignments.map(split),
    ...textsAt(generator, 'files')
      .map(split)
      .map(([key, file]): Setting => [key, read(file)]),
  ];
}

/** With no equals sign, all of it is the value. */
function split(assignment: string): Setting {
  const equals = assignment.indexOf('=');
  return [assignment.slice(0, Math.max(equals, 0)), assignment.slice(equals + 1).replace(/^(["'])(.*)\1$/, '$2')];
}
