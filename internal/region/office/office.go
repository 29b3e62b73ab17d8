// Package office divides Office Open XML files: docx into sections, pptx into slides, and xlsx into sheets and ranges.
// It touches no file, clock or variable.
//
// Such a file is a zip archive of parts, linked by relationships. A section or slide is extracted as a small file of
// its own, with all the parts that it depends on, and its digest is that of the extracted file.
package office

import "revalidate/internal/region/outline"

// The formats of this family. Xlsx also serves xlsm, whose parts have no macros.
var (
	Docx = outline.Format{ParseFile: parseDocx, Damage: damageDocx, Binary: true, Office: true, Linking: outline.ToRegions}
	Pptx = outline.Format{ParseFile: parsePptx, Damage: damagePptx, Binary: true, Office: true, Linking: outline.ToRegions}
	Xlsx = outline.Format{ParseFile: parseXlsx, Damage: damageXlsx, Binary: true, Office: true, Linking: outline.ToRegions, PartExtension: ".xlsx"}
)
