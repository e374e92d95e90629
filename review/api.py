from ninja import Router

reading, labelling, exporting = Router(), Router(), Router()
