import { dump } from 'js-yaml';
import { toJsonText, type JsonObject } from '../../model/json.ts';

export function asDocument(object: JsonObject): string {
  try {
    return dump(object, { noRefs: true, lineWidth: -1 });
  } catch {
    // The YAML writer takes no bigint. JSON is YAML too, and keeps every digit.
    return `${toJsonText(object)}\n`;
  }
}
