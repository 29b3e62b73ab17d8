package office

import "revalidate/internal/region/outline"

// The formats of this family. Xlsx also serves xlsm, whose parts have no macros.
var (
	Docx = outline.Format{ParseFile: parseDocx, Damage: damageDocx, Binary: true, Office: true, Linking: outline.ToRegions}
	Pptx = outline.Format{ParseFile: parsePptx, Damage: damagePptx, Binary: true, Office: true, Linking: outline.ToRegions}
	Xlsx = outline.Format{ParseFile: parseXlsx, Damage: damageXlsx, Binary: true, Office: true, Linking: outline.ToRegions, PartExtension: ".xlsx"}
)
