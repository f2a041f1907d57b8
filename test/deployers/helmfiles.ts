/** The files of a chart for each name, in a folder of that name. */
export function chartsOf(charts: Record<string, unknown[]>): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(charts).flatMap(([name, objects]) => [
      [`${name}/Chart.yaml`, { apiVersion: 'v2', name, version: '1.0.0' }],
      [`${name}/templates/all.yaml`, objects],
    ]),
  );
}
