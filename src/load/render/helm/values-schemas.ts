// Keeps Helm from following the references in a chart's values schema.
import { InvalidSource } from '../../result/result.ts';
import type { Sandbox } from '../sandbox.ts';

const SCHEMA_FILE = /(^|[\\/])values\.schema\.json$/i;
const OTHER_DOCUMENT =
  /"\$(ref|dynamicRef|recursiveRef)"\s*:\s*"(?!#)|"\$schema"\s*:\s*"(?!https?:\/\/json-schema\.org\/)/;
const DEEPEST_ARCHIVE = 10;

/**
 * Empties each values schema that refers to another document, since Helm would download that or read it from any path,
 * and quote it. Returns false if a packed sub-chart still holds one, so that validation must be skipped.
 */
export async function dropSchemasWithReferences(sandbox: Sandbox): Promise<boolean> {
  let areAllDropped = true;
  for (const [name, content] of sandbox.contents) {
    if (isSchemaWithReferences(name, content)) sandbox.write(name, '{}');
    else if (await packsSchemaWithReferences(name, content)) areAllDropped = false;
  }
  return areAllDropped;
}

function isSchemaWithReferences(name: string, content: Buffer): boolean {
  if (!SCHEMA_FILE.test(name)) return false;
  const text = content
    .toString()
    .replace(/\\u([0-9a-fA-F]{4})/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)))
    .replaceAll('\\/', '/');
  return OTHER_DOCUMENT.test(text);
}

/** Whether a file of a chart is a packed sub-chart that may hold such a schema, at any depth. */
async function packsSchemaWithReferences(name: string, content: Buffer, depth = 0): Promise<boolean> {
  if (!/(^|[\\/])charts[\\/].*\.tgz$/.test(name)) return false;
  if (depth === DEEPEST_ARCHIVE)
    throw new InvalidSource('source-cycle', `its packed charts nest more than ${depth} deep`);
  const { entriesOfArchive } = await import('../../files/archive.ts');
  const entries = await entriesOfArchive(content).catch(() => undefined);
  if (!entries) return true;
  for (const entry of entries) {
    if (isSchemaWithReferences(entry.path, entry.content)) return true;
    if (await packsSchemaWithReferences(entry.path, entry.content, depth + 1)) return true;
  }
  return false;
}
