// Grafana's own types, as they look in JSON.
import type { Dashboard } from "@grafana/schema";
import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as table from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type * as timeseries from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

// TypeScript does not take "absolute" for an enum member of that value. A query's own keys are its data source's.
type Json<T> = T extends string
  ? `${T}`
  : T extends { refId: string }
    ? T & Record<string, unknown>
    : T extends object
      ? { [K in keyof T]: Json<T[K]> }
      : T;

export type DashboardJson = Json<Dashboard>;

// Dashboard leaves a panel's options open. Grafana gives those that are left out their defaults.
export interface Panels {
  stat: { options: Json<Partial<stat.Options>> };
  table: { options: Json<Partial<table.Options>>; custom: Json<Partial<table.FieldConfig>> };
  timeseries: { options: Json<Partial<timeseries.Options>>; custom: Json<timeseries.FieldConfig> };
}
