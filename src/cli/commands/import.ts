import { convertAll } from '../../controller-runtime/converter.ts';
import { CONTROLLERS } from '../../controllers/controllers.ts';
import { LoadMessages } from '../../load/result/result.ts';
import type { Document } from '../../load/yaml/documents.ts';
import { manifestsIn, readDocuments } from '../../load/yaml/manifests.ts';
import { textAt } from '../../model/json.ts';
import { InputError, throwIfAny } from '../../model/problem.ts';
import { printManifests, printWarning } from '../terminal/output.ts';

export async function run(paths: string[]): Promise<number> {
  const messages = new LoadMessages();
  const documents = (await Promise.all(paths.map((path) => readDocuments(path, messages)))).flat();
  const overlay = documents.find(isOverlay);
  const input = documents
    .filter((document) => !isOverlay(document))
    .flatMap((document) => manifestsIn(document, messages));
  throwIfAny(messages.problems);
  const converters = CONTROLLERS.flatMap((controller) => controller.converters);
  const { objects, converted, dropped, handovers } = convertAll(input, converters);
  if (converted === 0) throw new InputError('the input holds no object that can be converted');
  printManifests(objects);
  if (overlay) {
    const advice = 'import what it builds if it sets namespaces or patches';
    printWarning(`${overlay.origin.file}: no kustomization is built or printed; ${advice}`);
  }
  for (const { file, line, message } of dropped) printWarning(`${file}:${line}: ${message}`);
  for (const handover of handovers) console.error(`note: ${handover}`);
  return 0;
}

function isOverlay({ value }: Document): boolean {
  return textAt(value, 'apiVersion')?.startsWith('kustomize.config.k8s.io/') === true;
}
