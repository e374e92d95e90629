from ninja import Router

reading, feeding = Router(), Router()
