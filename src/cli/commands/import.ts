import { convertAll } from '../../controller-runtime/converter.ts';
import { CONTROLLERS } from '../../controllers/controllers.ts';
import {
  displayPath,
  filesUnder,
  kindOfPath,
  MANIFEST_FILE,
  readStandardInput,
  readText,
  STANDARD_INPUT,
} from '../../load/files/files.ts';
import { LoadMessages } from '../../load/result/result.ts';
import { parseDocuments } from '../../load/yaml/documents.ts';
import { looksLikeManifest, manifestsIn, parseManifests } from '../../load/yaml/manifests.ts';
import type { Manifest } from '../../model/object.ts';
import { InputError, throwIfAny } from '../../model/problem.ts';
import { printManifests, printWarning } from '../terminal/output.ts';

export async function run(paths: string[]): Promise<number> {
  const messages = new LoadMessages();
  const input = (await Promise.all(paths.map((path) => read(path, messages)))).flat();
  throwIfAny(messages.problems);
  const converters = CONTROLLERS.flatMap((controller) => controller.converters);
  const { objects, converted, dropped, handovers } = convertAll(input, converters);
  if (converted === 0) throw new InputError('the input holds no object that can be converted');
  printManifests(objects);
  for (const { file, line, message } of dropped) printWarning(`${file}:${line}: ${message}`);
  for (const handover of handovers) console.error(`note: ${handover}`);
  return 0;
}

/** The objects as they are written: nothing is rendered, and no Application is followed. */
async function read(path: string, messages: LoadMessages): Promise<Manifest[]> {
  if (path === STANDARD_INPUT) return parseManifests((await readStandardInput(messages)) ?? '', path, messages);
  if (kindOfPath(path) !== 'folder') return parseManifests(readText(path, messages) ?? '', displayPath(path), messages);
  return filesUnder(path, { messages })
    .filter((file) => MANIFEST_FILE.test(file))
    .flatMap((file) => parseDocuments(readText(file, messages) ?? '', displayPath(file), messages))
    .filter(looksLikeManifest)
    .flatMap((document) => manifestsIn(document, messages));
}
