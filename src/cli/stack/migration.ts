import type { Migration } from '../../kube/managed-fields.ts';
import { InputError } from '../../model/problem.ts';

export interface MigrationFlags {
  readonly migratingFieldManagers?: string;
  readonly migratingFields?: string;
}

export function migrationOf({ migratingFieldManagers, migratingFields }: MigrationFlags): Migration | undefined {
  if (migratingFieldManagers === undefined && migratingFields === undefined) return undefined;
  const [managers, prefixes] = [entriesOf(migratingFieldManagers), entriesOf(migratingFields)];
  if (managers.length > 0 && prefixes.length > 0) return { managers: new Set(managers), prefixes };
  throw new InputError('Give both --migrating-field-managers and --migrating-fields, each a comma list.');
}

function entriesOf(list = ''): string[] {
  return list.split(',').flatMap((entry) => entry.trim() || []);
}
